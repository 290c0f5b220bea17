"""Reads and writes files of serialized examples."""

from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate

import numpy as np
import pyarrow as pa
from google_crc32c import extend as extend_crc32c
from google_crc32c import value as crc32c

from feedbook.formats.errors import blaming
from feedbook.formats.facts import Shard
from feedbook.formats.files import SPAN_BYTES, GroupedFile, check_crc32c, remembered
from feedbook.formats.parquet.file import ParquetFile
from feedbook.formats.scratch import Scratch
from feedbook.formats.tfrecord import framing, wire
from feedbook.formats.tfrecord.decode import decode, decoded_schema
from feedbook.formats.tfrecord.features import Node
from feedbook.storage import Folder


def write_tfrecord(path: str, name: str, groups: Iterable[pa.ChunkedArray]) -> Shard:
    """Write groups of framed records."""
    rows, sizes, checksums, whole = [], [], [], 0
    with open(path, "wb") as file:
        for group in groups:
            data = wire.uncut(group.combine_chunks())[0]
            file.write(data.data)
            rows.append(len(group))
            sizes.append(len(data))
            checksums.append(crc32c(data))
            whole = extend_crc32c(whole, data)
    return Shard(name, sum(rows), sum(sizes), whole, rows, sizes, checksums=checksums)


class TFRecordFile(GroupedFile):
    """With a manifest, each group's checksum is verified, and without one each record's."""

    shard: Shard

    def __init__(self, folder: Folder, shard: Shard, node: Node) -> None:
        super().__init__(folder, shard)
        self._nodes = node["featuresDict"]["features"]

    @remembered
    def schema(self) -> pa.Schema:
        return decoded_schema(self._nodes)

    @property
    def group_rows(self) -> list[int]:
        return self.shard.group_rows or self._index[0]

    def group_sizes(self) -> list[int]:
        return np.diff(self._index[1]).tolist()

    @remembered
    def _index(self) -> tuple[list[int], list[int]]:
        """The rows of each group, and the offsets at which groups start and stop."""
        if self.shard.group_rows:
            return self.shard.group_rows, list(accumulate(self.shard.group_bytes, initial=0))
        with blaming(self.path):
            return self._scan(self._checked_size())

    def _scan(self, size: int) -> tuple[list[int], list[int]]:
        rows, edges = [], [0]
        while edges[-1] < size:
            data = self.file.read(edges[-1], SPAN_BYTES // 2)
            first = framing.record_size(data[: framing.HEAD_BYTES].to_pybytes())
            if edges[-1] + first > size:
                raise ValueError("it is truncated.")
            offsets = framing.find_records(data) if first <= len(data) else np.array([0, first])
            rows.append(len(offsets) - 1)
            edges.append(edges[-1] + int(offsets[-1]))
        if sum(rows) != self.shard.rows:
            raise ValueError(f"it has {sum(rows)} records, and should have {self.shard.rows}.")
        return rows, edges

    def _read(self, groups: range, names: Sequence[str]) -> list[pa.Table]:
        edges = self._index[1]
        start = edges[groups.start]
        buffer = self.file.read(start, edges[groups.stop] - start)
        self._checked_size()
        for group in groups if self.shard.checksums else ():
            part = buffer[edges[group] - start : edges[group + 1] - start]
            check_crc32c(part, self.shard.checksums[group], f"group {group}")
        data, offsets = np.frombuffer(buffer, np.uint8), framing.find_records(buffer)
        if not self.shard.checksums:
            framing.check_records(data, offsets)
        starts, stops = offsets[:-1] + framing.HEAD_BYTES, offsets[1:] - framing.TAIL_BYTES
        return [decode(data, starts, stops, {name: self._nodes[name] for name in names})]


class ExampleParquetFile(ParquetFile):
    """What TFDS calls Parquet: one binary column of serialized examples."""

    def __init__(self, folder: Folder, shard: Shard, node: Node) -> None:
        super().__init__(folder, shard)
        self._nodes = node["featuresDict"]["features"]

    @remembered
    def schema(self) -> pa.Schema:
        return decoded_schema(self._nodes)

    def held_sizes(self, names: Collection[str] | None) -> np.ndarray:
        return super().held_sizes(None)

    def _read(self, groups: range, names: Sequence[str]) -> list[pa.Table]:
        return [self._examples(table, names) for table in super()._read(groups, ["data"])]

    def _read_part(
        self, group: int, run: range, names: Sequence[str], scratch: Scratch
    ) -> pa.Table:
        return self._examples(super()._read_part(group, run, ["data"], scratch), names)

    def _examples(self, table: pa.Table, names: Sequence[str]) -> pa.Table:
        data, offsets = wire.uncut(table["data"].cast(pa.large_binary()).combine_chunks())
        return decode(data, offsets[:-1], offsets[1:], {name: self._nodes[name] for name in names})
