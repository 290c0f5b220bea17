"""Keeps a build from overwriting files that are not the site's own."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from feedbook.guide.catalog import GuideError

_LISTING = ".feedbook-files"
# A site with no listing is known by Sphinx's own files and by the footer of its pages.
_SPHINX_FILES = {".buildinfo", ".buildinfo.bak", "objects.inv", "searchindex.js"}
_SPHINX_FOLDERS = {"_downloads", "_images", "_sources", "_static"}
_FOOTER = b", built with Ray "


def check_site_folder(target: Path) -> None:
    """Raise a `GuideError` unless the folder is absent, empty or holds only an earlier site."""
    if target.exists() and not target.is_dir():
        raise GuideError(f"{target} is a file. Name a folder for the site.")
    if foreign := next(_foreign_files(target), None):
        raise GuideError(
            f"{target} holds {foreign}, which is not part of a site that feedbook built. "
            "Name a new or empty folder."
        )


def publish_site(built: Path, target: Path) -> None:
    """Make ``target`` a copy of ``built``, without what only the earlier site had."""
    check_site_folder(target)  # Again, as the examples took minutes.
    earlier, current = set(_files(target)), set(_files(built))
    target.mkdir(parents=True, exist_ok=True)
    # Listed first, so that a copy that is interrupted still counts as our own.
    _write_listing(target, earlier | current)
    for name in current:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(built / name, target / name)
    for name in earlier - current:
        (target / name).unlink()
    _write_listing(target, current)


def _foreign_files(target: Path) -> Iterator[str]:
    if (target / _LISTING).is_file():
        listed = set((target / _LISTING).read_text(encoding="utf-8").splitlines())
        return (name for name in _files(target) if name not in listed)
    is_site = (target / ".buildinfo").is_file() and _is_our_page(target / "index.html")
    return (name for name in _files(target) if not (is_site and _is_built(target, name)))


def _is_built(site: Path, name: str) -> bool:
    in_sphinx_folder = name.partition("/")[0] in _SPHINX_FOLDERS
    return name in _SPHINX_FILES or in_sphinx_folder or _is_our_page(site / name)


def _is_our_page(path: Path) -> bool:
    return path.suffix == ".html" and path.is_file() and _FOOTER in path.read_bytes()


def _files(folder: Path) -> Iterator[str]:
    for path in folder.rglob("*"):
        if path.name != _LISTING and (path.is_symlink() or not path.is_dir()):
            yield path.relative_to(folder).as_posix()


def _write_listing(target: Path, names: set[str]) -> None:
    (target / _LISTING).write_text("\n".join(sorted(names)), encoding="utf-8")
