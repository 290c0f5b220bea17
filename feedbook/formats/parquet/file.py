"""Reads and writes columnar Parquet files, with a checksum for every byte that is read."""

import io
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.parquet as pq
from google_crc32c import value as crc32c

from feedbook.formats.errors import blaming
from feedbook.formats.facts import Shard
from feedbook.formats.files import GroupedFile, check_crc32c, remembered
from feedbook.formats.parquet.pages import is_vector, read_vectors

_TRAILER_BYTES = 8  # The footer's length, and "PAR1".
_TEXT = (pa.string(), pa.large_string())
_WIDTHS = {"INT32": 4, "FLOAT": 4, "INT64": 8, "DOUBLE": 8, "INT96": 8}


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
        ranges = [one for group in range(len(rows)) for one in _chunks(metadata, group)]
        ranges.append((len(data) - metadata.serialized_size - _TRAILER_BYTES, len(data)))
        checksums = [crc32c(data[start:stop]) for start, stop in ranges]
        return Shard(name, sum(rows), len(data), crc32c(data), rows, [], firsts, checksums)


class ParquetFile(GroupedFile):
    """Bytes are fetched first and decoded from memory, so retries and checksums cover them all."""

    @property
    def group_rows(self) -> list[int]:
        return self.shard.group_rows or self._footer_rows

    @property
    def schema(self) -> pa.Schema:
        return self._footer[1].schema_arrow

    def group_sizes(self) -> list[int]:
        """Roughly what each row group takes in memory."""
        metadata = self._footer[1].metadata
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        return [sum(map(_decoded_size, map(g.column, range(g.num_columns)))) for g in groups]

    def fingerprint(self) -> list[int]:
        """Without a manifest the footer stands for the file, with each chunk's size and range."""
        return super().fingerprint() if self.shard.checksums else [crc32c(self._footer[0])]

    @remembered
    def _footer_rows(self) -> list[int]:
        metadata = self._footer[1].metadata
        return [metadata.row_group(index).num_rows for index in range(metadata.num_row_groups)]

    @remembered
    def _footer(self) -> tuple[pa.Buffer, pq.ParquetFile, int]:
        """The footer's bytes, what they say, and the file's size."""
        with blaming(self.path):
            size = self._checked_size()
            trailer = self.folder.read(self.shard.file, max(0, size - _TRAILER_BYTES)).to_pybytes()
            start = size - _TRAILER_BYTES - int.from_bytes(trailer[:4], "little")
            if trailer[4:] != b"PAR1" or start < 0:
                raise ValueError("it is truncated, damaged or not a Parquet file.")
            data = self.folder.read(self.shard.file, start)
            if self.shard.checksums:
                check_crc32c(data, self.shard.checksums[-1], "the footer")
            footer = pq.ParquetFile(pa.BufferReader(data))
            rows = footer.metadata.num_rows
            if self.shard.rows not in (0, rows):
                raise ValueError(f"it has {rows} rows, and should have {self.shard.rows}.")
            return data, footer, size

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_footer"}

    def _read(self, groups: range, names: list[str]) -> pa.Table:
        _, footer, size = self._footer
        metadata, paths = footer.metadata, footer.reader.column_paths
        leaves = [index for index, path in enumerate(paths) if path[0] in names]
        wanted: dict[tuple[int, int], tuple[int, int]] = {}
        for group in groups:
            chunks = list(_chunks(metadata, group))
            wanted |= {chunks[leaf]: (group, leaf) for leaf in leaves}
        fetched = _Fetched(size)
        for start, stop in _joined(sorted(wanted)):
            fetched.parts[start] = self.folder.read(self.shard.file, start, stop - start)
        for (start, stop), (group, leaf) in wanted.items() if self.shard.checksums else ():
            expected = self.shard.checksums[group * len(paths) + leaf]
            check_crc32c(fetched.at(start, stop - start), expected, f"row group {group}")
        vectors = {
            leaf: column
            for leaf in leaves
            if (column := self._read_vectors(fetched, groups, leaf)) is not None
        }
        reader = pq.ParquetFile(fetched, metadata=metadata, pre_buffer=False).reader
        others = [leaf for leaf in leaves if leaf not in vectors]
        table = reader.read_row_groups(groups, column_indices=others, use_threads=False)
        for leaf, column in vectors.items():
            table = table.append_column(paths[leaf][0], column)
        return table

    @remembered
    def _vector_types(self) -> dict[int, pa.DataType]:
        types = {field.name: field.type for field in self.schema if is_vector(field.type)}
        paths = enumerate(self._footer[1].reader.column_paths)
        return {leaf: types[path[0]] for leaf, path in paths if path[0] in types}

    def _read_vectors(
        self, fetched: "_Fetched", groups: range, leaf: int
    ) -> pa.ChunkedArray | None:
        if (kind := self._vector_types.get(leaf)) is None:
            return None
        arrays = []
        for group in map(self._footer[1].metadata.row_group, groups):
            start, stop = _byte_range(about := group.column(leaf))
            array = read_vectors(fetched.at(start, stop - start), about, kind, group.num_rows)
            if array is None:
                return None
            arrays.append(array)
        return pa.chunked_array(arrays, kind)


class _Fetched(io.RawIOBase):
    """A file of which only some ranges are at hand."""

    def __init__(self, size: int) -> None:
        self.parts: dict[int, pa.Buffer] = {}
        self._size, self._position = size, 0

    def at(self, offset: int, length: int) -> pa.Buffer:
        start = max(start for start in self.parts if start <= offset)
        return self.parts[start][offset - start : offset - start + length]

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read_buffer(self, length: int) -> pa.Buffer:
        data = self.at(self._position, length)
        self._position += len(data)
        return data


def _chunks(metadata: pq.FileMetaData, group: int) -> Iterator[tuple[int, int]]:
    """The byte range of each column within a row group."""
    row_group = metadata.row_group(group)
    return (_byte_range(row_group.column(leaf)) for leaf in range(row_group.num_columns))


def _byte_range(column: pq.ColumnChunkMetaData) -> tuple[int, int]:
    start = min(filter(None, (column.dictionary_page_offset, column.data_page_offset)), default=0)
    return start, start + column.total_compressed_size


def _joined(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined = ranges[:1]
    for start, stop in ranges[1:]:
        if start <= joined[-1][1] + 256:
            start = joined.pop()[0]
        joined.append((start, stop))
    return joined


def _decoded_size(column: pq.ColumnChunkMetaData) -> int:
    return max(
        column.total_uncompressed_size, column.num_values * _WIDTHS.get(column.physical_type, 1)
    )
