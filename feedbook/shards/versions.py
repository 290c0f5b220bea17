"""Finds complete versions, and publishes a new one whole or not at all."""

import os
import re
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from feedbook.formats.errors import ShardError, blaming
from feedbook.shards.layout import VERSION
from feedbook.shards.manifest import MANIFEST, read_json
from feedbook.shards.tfds_metadata import FEATURES, INFO
from feedbook.storage import Folder
from feedbook.storage.retry import RetryPolicy

_DEFAULT_CONFIG = ".config/metadata.json"
_COPYING = "_feedbook.copying"


def is_complete(names: Collection[str]) -> bool:
    """The last file to arrive is TFDS's for TFRecord, and the manifest for Parquet."""
    return INFO in names or (MANIFEST in names and FEATURES not in names)


def find_version(folder: Folder) -> tuple[Folder, set[str]] | None:
    """The folder itself, or the highest complete version within it, with the names of its files."""
    if folder.is_file():
        return None
    names = set(folder.sizes())
    if is_complete(names):
        return folder, names
    versions = [name for name in names if VERSION.fullmatch(name)]
    for version in sorted(versions, key=lambda name: [*map(int, name.split("."))], reverse=True):
        if is_complete(inside := set((folder / version).sizes())):
            return folder / version, inside
    if ".config" in names:
        with blaming(folder.path(_DEFAULT_CONFIG)):
            return find_version(folder / read_json(folder, _DEFAULT_CONFIG)["default_config_name"])
    if (
        _COPYING in names
        or any(name.startswith("incomplete.") for name in names)
        or any(_COPYING in (folder / version).sizes() for version in versions)
    ):
        raise ShardError(f"The build at {folder.base} has not finished.")
    return None


@contextmanager
def publishing(parent: Folder, version: str) -> Iterator[Folder]:
    """A staging folder, which becomes the version if the block ends well."""
    target = parent / version
    _refuse_existing(target)
    staging = parent / f"incomplete.{secrets.token_hex(3).upper()}_{version}"
    staging.create()
    try:
        yield staging
        _refuse_existing(target)
        if target.is_local:
            os.rename(staging.base, target.base)  # Fails if another build got there first.
        else:
            _copy(staging, target)
    except BaseException:
        with suppress(OSError):  # One try, so that it does not delay the real error.
            replace(staging, retry=RetryPolicy(max_attempts=1)).delete()
        raise
    for name in parent.sizes():  # Ours, and any that killed builds left.
        if re.fullmatch(rf"incomplete\.\w{{6}}_{re.escape(version)}", name):
            (parent / name).delete()


def _refuse_existing(target: Folder) -> None:
    names = target.sizes()
    if is_complete(names) or (names and _COPYING not in names):
        raise ShardError(f"{target.base} already exists. Choose a new version, or delete that one.")


def _copy(staging: Folder, target: Folder) -> None:
    """An object store cannot rename, so the file that marks a version complete goes last."""
    if target.sizes():
        target.delete()
    target.create()
    target.write(_COPYING, b"")
    files = [name for name, size in staging.sizes().items() if size is not None]
    for name in sorted(files, key=lambda name: (name == INFO, name == MANIFEST)):
        staging.copy(name, target)
    target.delete_file(_COPYING)
