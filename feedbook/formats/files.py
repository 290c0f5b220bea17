"""What every readable file offers: groups of rows that can be read apart."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import Any

import pyarrow as pa
from google_crc32c import extend as extend_crc32c
from google_crc32c import value as crc32c

from feedbook.formats.columns import conform_table
from feedbook.formats.errors import blaming
from feedbook.formats.facts import Shard
from feedbook.formats.runs import overlaps
from feedbook.storage import Folder
from feedbook.storage.retry import Result

SPAN_BYTES = 8 * 2**20


def remembered(compute: Callable[[Any], Result]) -> Any:
    """A cached property. Python 3.11's has one lock for all files, so they would open in turn."""

    @wraps(compute)
    def get(self: Any) -> Result:
        if compute.__name__ not in vars(self):
            vars(self)[compute.__name__] = compute(self)
        return vars(self)[compute.__name__]

    return property(get)


class GroupedFile(ABC):
    """Safe to read from several threads. Every error names the file."""

    def __init__(self, folder: Folder, shard: Shard) -> None:
        self.folder, self.shard = folder, shard
        self.path = folder.path(shard.file)

    @property
    @abstractmethod
    def group_rows(self) -> list[int]: ...

    @abstractmethod
    def _read(self, groups: range, names: list[str]) -> pa.Table: ...

    def read(self, groups: range, schema: pa.Schema) -> pa.Table:
        """The columns in ``schema`` of consecutive groups."""
        expected = sum(self.group_rows[groups.start : groups.stop])
        with blaming(self.path):
            table = conform_table(self._read(groups, schema.names), schema)
            if len(table) != expected:
                raise ValueError(f"found {len(table)} rows where there should be {expected}.")
            return table

    def verify(self, schema: pa.Schema, row_bytes: float) -> None:
        if self.shard.crc32c is not None:
            with blaming(self.path):
                checksum = 0
                for offset in range(0, self._checked_size(), SPAN_BYTES):
                    data = self.folder.read(self.shard.file, offset, SPAN_BYTES)
                    checksum = extend_crc32c(checksum, data)
                if checksum != self.shard.crc32c:
                    raise ValueError("it fails its checksum.")
        for groups, _, _ in spans(self.group_rows, 0, self.shard.rows, row_bytes):
            self.read(groups, schema)

    def fingerprint(self) -> list[int]:
        """Numbers that change with the content. A file from TFDS ends in a record's checksum."""
        if self.shard.crc32c is not None:
            return [self.shard.rows, self.shard.crc32c]
        with blaming(self.path):
            size = self._checked_size()
            return [size, crc32c(self.folder.read(self.shard.file, max(0, size - 4096)))]

    def _checked_size(self) -> int:
        size = self.folder.size(self.shard.file)
        if size is None:
            raise FileNotFoundError
        if self.shard.bytes not in (None, size):
            cause = "is truncated" if size < (self.shard.bytes or 0) else "has grown"
            raise ValueError(f"it {cause}: {size:,} bytes where there were {self.shard.bytes:,}.")
        return size


def check_crc32c(data: pa.Buffer, expected: int, part: str) -> None:
    if crc32c(data) != expected:
        raise ValueError(f"{part} fails its checksum.")


def spans(
    group_rows: Sequence[int], skip: int, take: int, row_bytes: float
) -> Iterator[tuple[range, int, int]]:
    """Cover a range of rows with runs of groups of about `SPAN_BYTES`: ``(groups, skip, take)``."""
    first, first_skip, rows, last = 0, 0, 0, 0
    for last, group_skip, group_take in overlaps(group_rows, skip, skip + take):
        if not rows:
            first, first_skip = last, group_skip
        rows += group_take
        if rows * row_bytes >= SPAN_BYTES:
            yield range(first, last + 1), first_skip, rows
            rows = 0
    if rows:
        yield range(first, last + 1), first_skip, rows
