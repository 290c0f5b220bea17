"""Commands that build, check and copy from the guide."""

import os
from importlib import metadata
from pathlib import Path
from typing import Annotated

import typer

from feedbook.cli.extras import require_docs_extra, require_extra
from feedbook.guide.batch import record_all
from feedbook.guide.catalog import Guide, GuideError
from feedbook.guide.models import fetch_models
from feedbook.guide.new_site import start_site
from feedbook.guide.own_docs.files import documents_in, is_document
from feedbook.guide.runner import DEFAULT_TIMEOUT_S, Runner
from feedbook.guide.site_folder import check_site_folder

app = typer.Typer(
    help="The handbook for feeding models with Ray Data, in which every example runs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Selection = Annotated[
    str | None,
    typer.Argument(
        help="A page such as memory, or an example such as memory/spill.", show_default="everything"
    ),
]
Timeout = Annotated[
    float,
    typer.Option(
        min=1, envvar="FEEDBOOK_TIMEOUT", metavar="SECONDS", help="How long an example may take."
    ),
]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"feedbook {metadata.version('feedbook')} (Ray {metadata.version('ray')})")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, help="Print feedbook's and Ray's versions."
        ),
    ] = False,
) -> None:
    pass


@app.command()
def build(
    directory: Annotated[
        Path, typer.Argument(help="A new or empty folder, or one with only an earlier site.")
    ],
    page: Annotated[
        str | None,
        typer.Option(
            "--page",
            metavar="NAME",
            help="Run only this page's examples.",
            show_default="every page",
        ),
    ] = None,
    timeout: Timeout = DEFAULT_TIMEOUT_S,
    reuse: Annotated[
        bool,
        typer.Option(
            "--reuse",
            help="Keep an example's output from the last build, if its script, feedbook and Ray "
            "have not changed since.",
        ),
    ] = False,
) -> None:
    """Run the examples and build the site from what they print and draw."""
    guide = _guide("site")
    from feedbook.guide.site import build_site

    build_site(guide, directory, page, timeout, reuse=reuse)
    print(f"The site is at {directory / 'index.html'}")


@app.command()
def check(
    page: Annotated[
        list[str] | None,
        typer.Argument(
            help="A page such as memory, an example such as memory/spill, or your own Markdown "
            "and reStructuredText files and folders.",
            show_default="the whole guide",
        ),
    ] = None,
    timeout: Timeout = DEFAULT_TIMEOUT_S,
    list_only: Annotated[bool, typer.Option("--list", help="Name the tests, run none.")] = False,
    site: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Then build the site here from that run.")
    ] = None,
    repeat: Annotated[
        int,
        typer.Option(
            min=1, metavar="N", help="Run it all N times, and count each example's passes."
        ),
    ] = 1,
    json: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save each example's verdict as JSON.")
    ] = None,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the results as JUnit XML.")
    ] = None,
) -> None:
    """Test whether a guide's claims, or your own documents, hold on the installed Ray."""
    for target in filter(None, (json, junit)):
        if target.is_dir() or is_document(target) or target.suffix == ".py":
            raise GuideError(f"The results cannot replace {target}. Name another file.")
    if paths := _own_documents(page or []):
        if site:
            raise GuideError("--site needs a guide. `feedbook init` starts one.")
        require_extra("check")
        from feedbook.guide.cases import cases_in_documents
        from feedbook.guide.check import ResultFiles, run_cases

        cases, files = cases_in_documents(paths), ResultFiles(json, junit)
        raise typer.Exit(run_cases(cases, Runner(timeout), list_only, repeat, files))

    guide, runner = _guide("site" if site else "check"), Runner(timeout)
    from feedbook.guide.check import ResultFiles, check

    if site:
        check_site_folder(site)
    selection = page[0] if page else None
    if code := check(guide, selection, runner, list_only, repeat, ResultFiles(json, junit)):
        raise typer.Exit(code)
    if site:
        from feedbook.guide.site import build_site

        build_site(guide, site, None, timeout, runner.outcomes, blocks_have_run=selection is None)


def _own_documents(names: list[str]) -> list[Path]:
    """A single name is the guide's, unless documents that are not the guide's lie there."""
    chosen = os.environ.get("FEEDBOOK_GUIDE")
    if not names and chosen and Path(chosen).exists() and not Path(chosen, "source").is_dir():
        return [Path(chosen)]
    paths = list(map(Path, names))
    if len(paths) != 1:
        return paths
    (path,), has_guide = paths, not chosen or Path(chosen, "source").is_dir()
    guide = Guide.find(look_here=True) if has_guide else None
    if guide and path.resolve().is_relative_to(guide.root):
        inside = path.resolve().relative_to(guide.root).parts
        if inside[:1] in [("source",), ("doc_code",)] and path.is_file():
            return []
    is_page = guide is not None and path.stem in {page.stem for page in guide.pages}
    if path.exists():
        return [] if is_page and path.is_dir() and not documents_in(path) else paths
    return paths if is_document(path) and not is_page else []


def _guide(extra: str) -> Guide:
    """The one in the current folder, if there is one. The handbook's examples need more."""
    guide = Guide.find(look_here=True)
    require_extra("docs" if guide.is_the_handbook else extra)
    return guide


@app.command()
def record(page: Selection = None, timeout: Timeout = DEFAULT_TIMEOUT_S) -> None:
    """Run examples and store what they print as their expected output."""
    record_all(_guide("check").select(page), timeout)


@app.command()
def init(
    directory: Annotated[Path, typer.Argument(help="Where to start it. No file is replaced.")],
) -> None:
    """Start a site of your own in which every example runs."""
    print(*start_site(directory), sep="\n")
    print(f"In {directory}, run `make doctest` and `make html`.")


@app.command()
def fetch() -> None:
    """Download the pretrained models now, so that nothing later needs the network."""
    require_docs_extra()
    fetch_models(Guide.find().examples)


@app.command()
def examples() -> None:
    """List the examples."""
    found = {example.name: example.summary for example in Guide.find().examples}
    width = max(map(len, found), default=0)
    for name, summary in found.items():
        print(f"{name:{width}}  {summary}")


@app.command()
def copy(
    name: Annotated[str, typer.Argument(help="A name from `feedbook examples`.")],
    destination: Annotated[
        Path, typer.Argument(help="A file that ends in .py, or a folder.")
    ] = Path(),
) -> None:
    """Copy an example's script, without replacing any file."""
    example = Guide.find().example(name)
    names_a_file = destination.is_file() or (
        destination.suffix.lower() == ".py" and not destination.is_dir()
    )
    target = destination if names_a_file else destination / example.script.name
    if target.exists() or target.is_symlink():
        raise GuideError(f"{target} already exists. Remove it or give another name.")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(example.script.read_bytes())
    print(target)
