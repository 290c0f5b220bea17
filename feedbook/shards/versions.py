"""Finds complete versions, and publishes a new one whole or not at all."""

import errno
import os
import re
import secrets
import shlex
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from feedbook.formats.errors import ShardError, blaming
from feedbook.shards.claims import claimed
from feedbook.shards.layout import VERSION
from feedbook.shards.manifest import MANIFEST, read_json
from feedbook.shards.tfds_metadata import FEATURES, INFO, is_from_tfds
from feedbook.storage import Folder
from feedbook.storage.retry import RetryPolicy
from feedbook.storage.threads import in_threads

_DEFAULT_CONFIG = ".config/metadata.json"
_COPYING = "_feedbook.copying"
_STAGING = re.compile(r"incomplete\.\w{6}_(\d+\.\d+\.\d+)")


def is_complete(names: Collection[str]) -> bool:
    """The last file to arrive is TFDS's for TFRecord, and the manifest for Parquet."""
    return INFO in names or (MANIFEST in names and FEATURES not in names)


def find_version(folder: Folder) -> tuple[Folder, set[str]] | None:
    """The folder itself, or the highest complete version within it, with the names of its files."""
    names = set(folder.listing())
    if _is_stored(folder, names):
        return folder, names
    versions = [name for name in names if VERSION.fullmatch(name)]
    for version in sorted(versions, key=lambda name: [*map(int, name.split("."))], reverse=True):
        if _is_stored(folder / version, inside := set((folder / version).listing())):
            return folder / version, inside
    if ".config" in names and folder.size(_DEFAULT_CONFIG) is not None:
        with blaming(folder.shown(_DEFAULT_CONFIG)):
            return find_version(folder / read_json(folder, _DEFAULT_CONFIG)["default_config_name"])
    if unfinished := [folder] if _COPYING in names else leftovers(folder, names):
        raise ShardError(
            f"The build at {folder.shown()} has not finished.\n{removal_advice(unfinished)}"
        )
    return None


def leftovers(parent: Folder, names: Collection[str] | None = None) -> list[Folder]:
    """The folders of a dataset's builds that are still running, or were killed."""

    def is_half_copied(name: str) -> bool:
        inside = (parent / name).listing()
        return _COPYING in inside and not is_complete(inside)

    return [
        parent / name
        for name in sorted(parent.listing() if names is None else names)
        if (name.startswith("incomplete.") and ".claim" not in name)
        or (VERSION.fullmatch(name) and is_half_copied(name))
    ]


def removal_advice(folders: list[Folder]) -> str:
    def command(folder: Folder) -> str:
        if folder.is_local:
            return f"rm -r {shlex.quote(folder.base)}"
        if folder.filesystem.type_name == "s3":
            return f"aws s3 rm --recursive {shlex.quote(f's3://{folder.base}/')}"
        return folder.location

    lines = [f"  {command(folder)}" for folder in folders]
    return "\n".join(["Incomplete builds take up space. If none is running, remove them:", *lines])


@contextmanager
def publishing(parent: Folder, version: str) -> Iterator[Folder]:
    """A staging folder, which becomes the version if the block ends well."""
    target, name = parent / version, f"incomplete.{secrets.token_hex(3).upper()}_{version}"
    _refuse_existing(target)
    staging = parent / name
    staging.create()
    try:
        yield staging
        _refuse_existing(target)
        if not (target.is_local and _rename(staging, target)):
            with claimed(parent, name, lambda: _refuse_existing(target)):
                _copy(staging, target)
    except BaseException as error:
        once = RetryPolicy(max_attempts=1)  # So that cleaning up does not delay the real error.
        with suppress(OSError):
            replace(staging, retry=once).delete()
            if isinstance(error, Exception):  # A build that won has removed this one's files.
                _refuse_existing(replace(target, retry=once))
        raise
    for other in parent.listing():  # Ours, and any that killed builds left.
        if (match := _STAGING.fullmatch(other)) and match[1] == version:
            with suppress(OSError):  # Its build may be writing to it yet, and will remove it.
                (parent / other).delete()


def _is_stored(folder: Folder, names: set[str]) -> bool:
    return is_complete(names) and (MANIFEST in names or is_from_tfds(folder, names))


def _refuse_existing(target: Folder) -> None:
    names = target.listing()
    if is_complete(names) or (names and _COPYING not in names):
        message = f"{target.shown()} already exists. Choose a new version, or delete that one."
        raise ShardError(message) from None


def _rename(staging: Folder, target: Folder) -> bool:
    """False where there is no rename, as on a mounted bucket, or if the target is in the way."""
    try:
        os.rename(staging.base, target.base)
    except OSError as error:
        if error.errno == errno.ENOENT:
            raise
        return False
    return True


def _copy(staging: Folder, target: Folder) -> None:
    """The file that marks a version as complete goes last."""
    _refuse_existing(target)
    files = [name for name, stamp in staging.listing().items() if stamp]
    if MANIFEST not in files:
        raise ShardError(f"{staging.shown()} was removed while its build was running.")
    last, earlier = INFO if INFO in files else MANIFEST, target.listing()
    target.create()
    if _COPYING not in earlier:
        target.write(_COPYING, b"")
    # The manifest of a TFRecord build would mark it as complete if features.json were not there.
    for name in sorted(earlier.keys() - {_COPYING}, key=lambda name: name != MANIFEST):
        target.delete_file(name)
    bulk = [name for name in files if name not in (MANIFEST, INFO)]
    in_threads(lambda name: staging.copy(name, target), bulk, staging.threads)
    for name in dict.fromkeys([MANIFEST, last]):
        staging.copy(name, target)
    target.delete_file(_COPYING)
