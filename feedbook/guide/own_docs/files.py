"""Finds the documents under the paths that a user names."""

import os
from collections.abc import Iterator
from pathlib import Path

from feedbook.guide.catalog import GuideError

MARKDOWN = (".md", ".markdown", ".mdx", ".myst")
SUFFIXES = (*MARKDOWN, ".rst")
_NOT_THE_USERS = {"_build", "node_modules", "site-packages"}


def is_document(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def documents_in(path: Path) -> list[Path]:
    if path.is_dir():
        return sorted(_walk(path))
    if not path.exists():
        raise GuideError(f"There is no file or folder {path}.")
    if not is_document(path):
        raise GuideError(f"{path} is not a document. Its name must end in .md or .rst.")
    return [path]


def _walk(top: Path) -> Iterator[Path]:
    """Leaves out hidden files, built sites and virtual environments."""
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = [
            name
            for name in subfolders
            if not (name.startswith(".") or name in _NOT_THE_USERS)
            and not Path(folder, name, "pyvenv.cfg").exists()
        ]
        found = (Path(folder, name) for name in names if not name.startswith("."))
        yield from filter(is_document, found)
