"""Reads a run of rows from within a row group, decoding only the pages that hold them.

pyarrow reads a group from its start. So it is shown a made-up file, whose only group has the pages
that are wanted, under a footer with the real schema.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from feedbook.formats.fetched import Fetched
from feedbook.formats.parquet import levels, pages, spec
from feedbook.formats.parquet.flat import joined
from feedbook.formats.parquet.footer import Footer
from feedbook.formats.parquet.headers import content_of, pages_of, repeats_values
from feedbook.formats.parquet.layout import Layout, has_extension, open_reader
from feedbook.formats.parquet.leaves import merge_leaves
from feedbook.formats.parquet.page_index import Page, PageIndex, Unpaged
from feedbook.formats.parquet.spec import ColumnChunk, ColumnMetaData
from feedbook.formats.parquet.thrift import encode
from feedbook.formats.runs import overlaps
from feedbook.formats.scratch import BATCH_BYTES, HEAVY_BYTES, Scratch
from feedbook.storage import File

_NO_PAGES = spec.column_chunk(0, spec.UNCOMPRESSED, 0, len(spec.MAGIC), 0)
_STREAM_BYTES = 2**22
_USUAL_PAGE_BYTES = 2**20
_RUNS_A_STRIPE = 5  # Or up to twice as many, as a stripe's rows are a power of two.
_OFFSET_INDEX = (ColumnChunk.offset_index_offset, ColumnChunk.offset_index_length)


class _Stream(NamedTuple):
    pages: pa.Buffer  # That a reader can start on.
    skip: int  # Their rows before those that are wanted.


class PageIndexes:
    """What has been learned of one group's pages, and is kept for as long as its file is open."""

    def __init__(self, footer: Footer, group: int) -> None:
        self.frame, chunks = footer.open_group(group)
        self.types_and_codecs = [
            (about[ColumnMetaData.type], about[ColumnMetaData.codec])
            for about in (chunk[ColumnChunk.meta_data] for chunk in chunks)
        ]
        self.offset_indexes = [
            {name: chunk[name] for name in _OFFSET_INDEX if name in chunk} for chunk in chunks
        ]
        self.by_leaf: dict[int, PageIndex] = {}


class LargeGroup:
    """One read. ``place`` is the group's number within ``metadata``."""

    def __init__(
        self,
        file: File,
        layout: Layout,
        metadata: pq.FileMetaData,
        place: int,
        indexes: PageIndexes,
        int96_unit: str,
        scratch: Scratch,
    ) -> None:
        self._file, self._layout, self._metadata, self._place = file, layout, metadata, place
        self._indexes, self._int96_unit, self._scratch = indexes, int96_unit, scratch
        self._group = metadata.row_group(place)

    def read(self, run: range, names: Sequence[str]) -> pa.Table:
        """With many columns, a run is a small part of each page. Several are then read at once."""
        leaves = [leaf for name in names for leaf in self._layout.leaves_of[name]]
        sizes = [self._group.column(leaf).total_uncompressed_size for leaf in leaves]
        at_least = sum(min(size, _USUAL_PAGE_BYTES) for size in sizes)
        if at_least < max(HEAVY_BYTES, 3 * sum(sizes) * len(run) / self._group.num_rows):
            return self._read(run, names)
        length, tables = 2 ** (_RUNS_A_STRIPE * len(run)).bit_length(), []

        def decode(stripe: range) -> Iterator[pa.Table]:
            return map(pa.table, self._read(stripe, names).to_batches(len(run)))

        for first in range(run.start // length * length, run.stop, length):
            stripe = range(first, min(first + length, self._group.num_rows))
            unit = self._indexes, stripe, self._int96_unit, *names
            within = max(0, run.start - first), min(len(stripe), run.stop - first)
            tables.append(self._scratch.rows(unit, partial(decode, stripe), *within))
        if any(table.schema != tables[0].schema for table in tables):  # A dictionary in only one.
            return self._read(run, names)
        return pa.concat_tables(tables)

    def _read(self, run: range, names: Sequence[str]) -> pa.Table:
        columns, arrays, streams = {}, {}, {}
        for name in names:
            try:
                for leaf in self._separable_leaves(name):
                    found = self._read_leaf(leaf, run)
                    if isinstance(found, _Stream):
                        streams[leaf] = found
                    else:
                        arrays[leaf] = found
            except Unpaged:
                columns[name] = self._from_whole_column(name, run)
        arrays |= self._decode_streams(streams, len(run))
        for name in set(names).difference(columns):
            leaves = [arrays[leaf] for leaf in self._layout.leaves_of[name]]
            columns[name] = merge_leaves(leaves, self._layout.stored_schema.field(name).type)
        return pa.table({name: columns[name] for name in names})

    def _separable_leaves(self, name: str) -> range:
        leaves = self._layout.leaves_of[name]
        if len(leaves) > 1 and has_extension(self._layout.stored_schema.field(name)):
            raise Unpaged
        return leaves

    def _read_leaf(self, leaf: int, run: range) -> pa.ChunkedArray | _Stream:
        """The rows, or the pages for pyarrow to take them from."""
        covering = self._index(leaf).covering(run.start, run.stop)
        if any(page.weight > HEAVY_BYTES for page in covering):
            return self._from_heavy_pages(leaf, covering, run)
        stored = self._fetch(leaf, covering)
        if (vectors := self._vectors(leaf, covering[0], stored, run)) is not None:
            return pa.chunked_array([vectors])
        return self._from_row_start(leaf, covering, stored, run)

    def _index(self, leaf: int) -> PageIndex:
        if (index := self._indexes.by_leaf.get(leaf)) is None:
            chunk, rows, kind = self._group.column(leaf), self._group.num_rows, self._type(leaf)
            size = pages.vector_size(kind) if pages.is_vector(kind) else None
            index = PageIndex(
                self._file,
                chunk,
                self._indexes.offset_indexes[leaf],
                rows,
                level_bits=self._metadata.schema.column(leaf).max_repetition_level.bit_length(),
                row_values=size if size and chunk.num_values == rows * size else None,
            )
        return self._indexes.by_leaf.setdefault(leaf, index)

    def _type(self, leaf: int) -> pa.DataType:
        return self._layout.stored_schema.field(self._layout.leaves[leaf].column).type

    def _decode_streams(self, streams: dict[int, _Stream], rows: int) -> dict[int, pa.ChunkedArray]:
        """All leaves share one made-up file, as parsing its footer costs more with each column."""
        if not streams:
            return {}
        repetitive = [
            leaf
            for leaf, stream in streams.items()
            if self._layout.leaves[leaf].can_be_dictionary and repeats_values(stream.pages)
        ]
        reader, arrays = self._made_up_file(streams, repetitive, rows), {}
        for leaf, (_, skip) in streams.items():
            step = skip + rows
            if "DELTA_BYTE_ARRAY" in self._group.column(leaf).encodings:
                step = rows  # The skipped rows may be many times the size of their page.
            batches = reader.iter_batches(step, [0], [leaf], use_threads=False)
            arrays[leaf] = pa.chunked_array(list(_sliced(batches, skip, rows)))
        return arrays

    def _from_heavy_pages(self, leaf: int, covering: list[Page], run: range) -> pa.ChunkedArray:
        chunks, first = [], covering[0].first_row
        page_rows = [page.rows for page in covering]
        for index, skip, take in overlaps(page_rows, run.start - first, run.stop - first):
            page = covering[index]
            unit = self._file.path, page.offset, self._int96_unit
            decode = partial(self._decode_page, leaf, page)
            chunks += self._scratch.rows(unit, decode, skip, skip + take).column(0).chunks
        return pa.chunked_array(chunks)

    def _decode_page(self, leaf: int, page: Page) -> Iterator[pa.Table]:
        """The rows that start in a page, a few at a time."""
        run = range(page.first_row, page.first_row + page.rows)
        covering = self._index(leaf).covering(run.start, run.stop)
        stream = self._from_row_start(leaf, covering, self._fetch(leaf, covering), run)
        batch_rows = max(1, page.rows * BATCH_BYTES // max(1, page.weight))
        reader, skip = self._made_up_file({leaf: stream}, [], page.rows), stream.skip
        for batch in reader.iter_batches(batch_rows, [0], [leaf], use_threads=False):
            yield pa.table(batch[skip:])
            skip = max(0, skip - len(batch))

    def _from_whole_column(self, name: str, run: range) -> pa.ChunkedArray:
        leaves = list(self._layout.leaves_of[name])

        def decode() -> Iterator[pa.Table]:
            size = sum(self._group.column(leaf).total_uncompressed_size for leaf in leaves)
            source = Fetched({}, self._file.size, self._file.read)
            reader = open_reader(
                source, self._metadata, self._int96_unit, buffer_size=_STREAM_BYTES
            )
            batch_rows = max(1, self._group.num_rows * BATCH_BYTES // max(BATCH_BYTES, size))
            return map(pa.table, reader.iter_batches(batch_rows, [self._place], leaves, False))

        unit = (
            self._file.path,
            self._group.column(leaves[0]).data_page_offset,
            self._int96_unit,
            name,
        )
        return self._scratch.rows(unit, decode, run.start, run.stop).column(0)

    def _fetch(self, leaf: int, covering: list[Page]) -> list[pa.Buffer]:
        """The dictionary if these pages need it, and the pages."""
        start, last = covering[0].offset, covering[-1]
        data = self._file.read(start, last.offset + last.size - start)
        dictionary = self._index(leaf).dictionary
        if dictionary and any(header.needs_dictionary for header, _ in pages_of(data)):
            return [self._file.read(*dictionary), data]
        return [data]

    def _vectors(
        self, leaf: int, first: Page, stored: list[pa.Buffer], run: range
    ) -> pa.Array | None:
        kind = self._layout.vector_types.get(leaf)
        if kind is None or (pages.is_vector(kind) and not self._index(leaf).row_values):
            return None
        rows = pages.read_lists(stored, self._group.column(leaf), kind, first.carried)
        return None if rows is None else rows.slice(run.start - first.first_row, len(run))

    def _from_row_start(
        self, leaf: int, covering: list[Page], stored: list[pa.Buffer], run: range
    ) -> _Stream:
        first, index = covering[0], self._index(leaf)
        skip = run.start - first.first_row
        if first.carried:
            kind = self._type(leaf)
            if "fixed_size_list" in str(getattr(kind, "storage_type", kind)):
                raise Unpaged  # The rest of a row would be a list of the wrong size.
            *dictionary, data = stored
            header, body = next(pages_of(data))
            page = levels.as_first_page(
                header, content_of(header, body, index.codec), index.level_bits
            )
            stored, skip = [*dictionary, page, data[first.size :]], skip + 1
        return _Stream(stored[0] if len(stored) == 1 else joined(stored), skip)

    def _made_up_file(
        self, streams: dict[int, _Stream], as_dictionaries: list[int], rows: int
    ) -> pq.ParquetReader:
        chunks, parts, offset = [_NO_PAGES] * len(self._layout.leaves), {}, len(spec.MAGIC)
        for leaf, (stream, _) in streams.items():
            physical, codec = self._indexes.types_and_codecs[leaf]
            values = self._group.column(leaf).num_values  # More than there are does no harm.
            chunks[leaf] = spec.column_chunk(physical, codec, values, offset, len(stream))
            parts[offset] = stream
            offset += len(stream)
        group = spec.row_group(chunks, rows + max(stream.skip for stream in streams.values()))

        def up_to_part_end(start: int, length: int) -> pa.Buffer:
            return joined([parts[start], bytes(length - len(parts[start]))])

        source = Fetched(parts, offset, up_to_part_end)
        metadata = self._indexes.frame.around(1, encode(group))
        return open_reader(source, metadata, self._int96_unit, read_dictionary=as_dictionaries)


def _sliced(batches: Iterator[pa.RecordBatch], skip: int, rows: int) -> Iterator[pa.Array]:
    while rows:
        if (batch := next(batches, None)) is None:
            raise ValueError("a column has too few rows.")
        if array := batch.column(0)[skip : skip + rows]:
            yield _without_spare_entries(array)
        skip, rows = max(0, skip - len(batch)), rows - len(array)


def _without_spare_entries(array: pa.Array) -> pa.Array:
    """A dictionary is for the whole group, and may be larger than a few rows' own values."""
    if pa.types.is_dictionary(array.type) and len(array.dictionary) > len(array):
        return array.dictionary_decode()
    return array
