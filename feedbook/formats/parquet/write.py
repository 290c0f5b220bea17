"""Writes a shard as Parquet, with a checksum for every byte that a reader will fetch."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.parquet as pq
from google_crc32c import value as crc32c

from feedbook.formats.facts import Shard
from feedbook.formats.parquet.footer import byte_range
from feedbook.formats.parquet.spec import TRAILER_BYTES

_TEXT = (pa.string(), pa.large_string())


def write_parquet(
    path: str, name: str, schema: pa.Schema, groups: Iterable[tuple[bytes, pa.Table]]
) -> Shard:
    """Write row groups, each given with its first sort position."""
    rows, firsts = [], []
    # Dictionaries make text small, and make numbers slow to read. LZ4 is the quickest to read.
    repetitive = [f.name for f in schema if f.type in _TEXT or pa.types.is_dictionary(f.type)]
    flat = [f.name for f in schema if not f.type.num_fields and "binary" not in str(f.type)]
    options = {"use_dictionary": repetitive, "write_statistics": flat}
    with pq.ParquetWriter(path, schema, compression="lz4", **options) as writer:
        for first, group in groups:
            writer.write_table(group.combine_chunks(), row_group_size=len(group))
            rows.append(len(group))
            firsts.append(first.hex())
    with pa.memory_map(path) as file:
        data, metadata = file.read_buffer(), pq.read_metadata(path)
        ranges = [
            byte_range(group.column(leaf))
            for group in map(metadata.row_group, range(len(rows)))
            for leaf in range(group.num_columns)
        ]
        ranges.append((len(data) - metadata.serialized_size - TRAILER_BYTES, len(data)))
        checksums = [crc32c(data[start:stop]) for start, stop in ranges]
        return Shard(name, sum(rows), len(data), crc32c(data), rows, [], firsts, checksums)
