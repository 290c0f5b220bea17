"""Has pytest run the Python in a project's documents. It does nothing until it is turned on."""

from pathlib import Path
from typing import Any

import pytest

_HELP = "Run the Python blocks of .md and .rst files, on a private Ray."


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("feedbook").addoption("--feedbook", action="store_true", help=_HELP)
    parser.addini("feedbook", _HELP, type="bool", default=False)
    parser.addini("feedbook_timeout", "The seconds that one block may take (240).", default="")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Any:
    if not (parent.config.getoption("feedbook") or parent.config.getini("feedbook")):
        return None
    from feedbook.guide.own_docs.collector import DocumentFile
    from feedbook.guide.own_docs.files import is_document

    return DocumentFile.from_parent(parent, path=file_path) if is_document(file_path) else None
