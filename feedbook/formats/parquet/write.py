"""Writes a shard as Parquet, with a checksum for every byte that a reader will fetch."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from google_crc32c import value as crc32c

from feedbook.formats.facts import Shard
from feedbook.formats.parquet.footer import byte_range
from feedbook.formats.parquet.spec import TRAILER_BYTES

_TEXT = (pa.string(), pa.large_string())
_PAGE_BYTES = 2**23  # A group is read whole, so one page a column is enough.
_WORTH_COMPRESSING = 0.8


def write_parquet(
    path: str, name: str, schema: pa.Schema, groups: Iterable[tuple[bytes, pa.Table]]
) -> Shard:
    """Write row groups, each given with its first sort position."""
    rows, firsts, groups = [], [], iter(groups)
    sample = next(groups)
    # Dictionaries make text small, and make numbers slow to read.
    repetitive = [f.name for f in schema if f.type in _TEXT or pa.types.is_dictionary(f.type)]
    flat = [f.name for f in schema if not f.type.num_fields and "binary" not in str(f.type)]
    options = {
        "use_dictionary": repetitive,
        "write_statistics": flat,
        "data_page_size": _PAGE_BYTES,
    }
    with pq.ParquetWriter(
        path, schema, compression=_codecs(sample[1], options), **options
    ) as writer:
        for first, group in chain([sample], groups):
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


def _codecs(sample: pa.Table, options: dict[str, Any]) -> dict[str, str]:
    """LZ4 is the quickest to read, but none is quicker for what barely shrinks, such as JPEGs."""
    file = pa.BufferOutputStream()
    pq.write_table(sample.combine_chunks(), file, len(sample), compression="lz4", **options)
    group = pq.read_metadata(pa.BufferReader(file.getvalue())).row_group(0)

    def codec(chunk: pq.ColumnChunkMetaData) -> str:
        shrinks = chunk.total_compressed_size < _WORTH_COMPRESSING * chunk.total_uncompressed_size
        return "lz4" if shrinks else "none"

    return {
        chunk.path_in_schema: codec(chunk) for chunk in map(group.column, range(group.num_columns))
    }
