"""Decides from names alone which files in a folder are data, and which folders are tables."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from feedbook.formats.delta import LOG

_PARQUET = re.compile(r".*\.(parquet|parq|pq)", re.IGNORECASE | re.DOTALL)
# Hive's 000001_0, Spark's part-0.c000, and the df.parquet.gzip of pandas' manual.
_PERHAPS_PARQUET = re.compile(r"[^.]*|.*\.(c?\d+|parquet\.(gz|gzip|snappy|zstd?|br|lz4))")
_ARROW = re.compile(r"(?!cache-).*\.(arrow|feather|ipc)", re.IGNORECASE)


def is_hidden(name: str) -> bool:
    """As in Spark, a partition folder may start with ``_``. But ``_temporary`` is not data."""
    *folders, file = name.split("/")
    hidden = (
        part.startswith(".") or (part.startswith("_") and "=" not in part) for part in folders
    )
    return file.startswith((".", "_")) or any(hidden)


def is_parquet(name: str) -> bool:
    return bool(_PARQUET.fullmatch(name))


def may_be_parquet(name: str) -> bool:
    return bool(_PERHAPS_PARQUET.fullmatch(name.rpartition("/")[2]))


def is_arrow(name: str) -> bool:
    """Not the ``cache-`` files that Hugging Face's ``map`` leaves beside the data."""
    return bool(_ARROW.fullmatch(name.rpartition("/")[2]))


def table_within(names: Collection[str]) -> tuple[str, str] | None:
    """The kind and the folder of a table whose log says which of its files count."""
    for name in names:
        if LOG not in name and "metadata" not in name and ".hoodie" not in name:
            continue
        parts = PurePosixPath(name).parts
        for depth, part in enumerate(parts):
            folder = "/".join(parts[:depth])
            if part == LOG:
                return "a Delta", folder
            if part == ".hoodie":
                return "a Hudi", folder
            if part == "metadata" and ".metadata.json" in parts[-1]:
                return "an Iceberg", folder
            if part.startswith((".", "_")):
                break
    return None
