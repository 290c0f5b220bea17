"""Says in one line when a command needs packages that are not installed."""

from importlib.util import find_spec

_DOCS_MODULES = [
    "sphinx",
    "myst_nb",
    "sphinx_book_theme",
    "markdownify",
    "sybil",
    "pytest",
    "sklearn",
    "duckdb",
]


def require_docs_extra() -> None:
    if missing := [module for module in _DOCS_MODULES if find_spec(module) is None]:
        raise ValueError(
            f"This command needs the docs extra ({missing[0]} is missing): install feedbook[docs] "
            'from where you got feedbook, as in `pip install ".[docs]"`.'
        )
