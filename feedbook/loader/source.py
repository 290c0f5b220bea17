"""The row groups that a loader draws from, and a fingerprint of what they hold."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from feedbook.formats.files import GroupedFile
from feedbook.formats.parquet.folder import ParquetFolder
from feedbook.shards.expressions import overlaps, resolve
from feedbook.shards.manifest import MANIFEST
from feedbook.shards.stored import Stored
from feedbook.shards.versions import find_version
from feedbook.storage import Folder


@dataclass(frozen=True)
class Group:
    """The selected rows of one row group."""

    file: GroupedFile
    index: int
    skip: int
    rows: int
    bytes: int

    def read(self, schema: pa.Schema) -> pa.Table:
        table = self.file.read(range(self.index, self.index + 1), schema)
        return table.slice(self.skip, self.rows)


@dataclass(frozen=True)
class Source:
    """The fingerprints do not depend on where the files are, or on how a split is spelled."""

    groups: list[Group]
    schema: pa.Schema
    data_fingerprint: str
    split_fingerprint: str


def open_source(folder: Folder, split: str | None, columns: Sequence[str] | None) -> Source:
    if found := find_version(folder):
        return _from_shards(Stored(*found), split, columns)
    plain = ParquetFolder(folder)
    if inside := [name for name in plain.everything if name.endswith(MANIFEST)]:
        raise ValueError(
            f"{folder.base} holds stored datasets. Name one, such as {inside[0].split('/')[0]}."
        )
    if split is not None:
        raise ValueError(f"{folder.base} is plain Parquet, which has no split {split!r}.")
    groups = [
        Group(file, index, 0, rows, size)
        for file in plain.files
        for index, (rows, size) in enumerate(zip(file.group_rows, file.group_sizes(), strict=True))
        if rows
    ]
    content = [file.fingerprint() for file in plain.files]
    return Source(groups, plain.schema(columns), _digest(content), _digest(None))


def _from_shards(stored: Stored, split: str | None, columns: Sequence[str] | None) -> Source:
    names = list(stored.shard_lengths)
    if split is None:
        if len(names) > 1 and "train" not in names:
            raise ValueError(f"Say which split to load. {stored.manifest.name} has {names}.")
        split = "train" if "train" in names else names[0]
    groups = [
        Group(file, index, group_skip, rows, int(file.group_rows[index] * row_bytes))
        for file, skip, take, row_bytes in stored.pieces(split)
        for index, group_skip, rows in overlaps(file.group_rows, skip, skip + take)
    ]
    content = [file.fingerprint() for file, *_ in stored.pieces("all")]
    selection = resolve(split, stored.shard_lengths)
    return Source(groups, stored.schema_of(columns), _digest(content), _digest(selection))


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
