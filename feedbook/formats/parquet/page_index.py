"""Finds which pages of a column chunk hold which rows, looking only as far as it is asked."""

import threading
from array import array
from bisect import bisect_left, bisect_right
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from feedbook.formats.parquet import levels
from feedbook.formats.parquet.footer import byte_range
from feedbook.formats.parquet.headers import CODECS, Header, content_of
from feedbook.formats.parquet.spec import (
    ColumnChunk,
    DataPageHeaderV2,
    OffsetIndex,
    PageLocation,
    PageType,
)
from feedbook.formats.parquet.thrift import Fields, read_struct
from feedbook.formats.scratch import HEAVY_BYTES
from feedbook.storage import File

_WINDOW_BYTES = 2**16
_LARGEST_HEADER = 2**25  # Old writers put a page's least and greatest value in it whole.


class Unpaged(Exception):
    """This chunk can only be read from its start."""


class Page(NamedTuple):
    offset: int
    size: int  # With its header.
    weight: int  # The bytes that are decoded to read any of it.
    first_row: int  # The first that starts in this page or later.
    rows: int  # That start in it.
    carried: int  # Values at its start of the row before. Just 1 if there are some, uncounted.


class PageIndex:
    """Taken from the file's own index if it has one, and otherwise from the pages' headers.

    Args:
        row_values: The number of values in each row, if the column's lists all have the same.
    """

    def __init__(
        self,
        file: File,
        chunk: pq.ColumnChunkMetaData,
        fields: Fields,
        rows: int,
        level_bits: int,
        row_values: int | None,
    ) -> None:
        self.level_bits, self.row_values = level_bits, row_values
        self.dictionary: tuple[int, int] | None = None  # Its offset and size.
        self._file, self._rows, self._compression = file, rows, chunk.compression
        self._next_offset, _ = byte_range(chunk)
        self._values_seen, self._values = 0, chunk.num_values
        self._dictionary_weight = 0
        self._pages = [array("q") for _ in Page._fields]  # One for each field, to save memory.
        self._lock = threading.Lock()
        self._window = 0, pa.py_buffer(b"")
        if ColumnChunk.offset_index_offset in fields:
            self._read_offset_index(fields, chunk)

    @property
    def codec(self) -> str | None:
        if self._compression not in CODECS:
            raise Unpaged
        return CODECS[self._compression]

    def covering(self, start: int, stop: int) -> list[Page]:
        """The pages with any value of these rows."""
        first_rows = self._pages[Page._fields.index("first_row")]
        with self._lock:
            try:
                while self._values_seen < self._values and not self._is_known(stop):
                    self._visit_next_page()
            except (LookupError, TypeError, RecursionError):
                raise ValueError("the header of a page is damaged.") from None
            finally:
                self._window = 0, pa.py_buffer(b"")
            first, end = bisect_right(first_rows, start) - 1, bisect_left(first_rows, stop)
            while end < len(first_rows) and first_rows[end] == stop and self._page(end).carried:
                end += 1
            if first < 0:
                raise ValueError("a column has no pages.")
            return [self._page(index) for index in range(first, end)]

    def _is_known(self, stop: int) -> bool:
        """Whether the row at ``stop`` has started, so that all those before it have ended."""
        if not self._pages[0]:
            return False
        last = self._page(-1)
        return last.first_row + last.rows > stop

    def _page(self, index: int) -> Page:
        return Page(*(field[index] for field in self._pages))

    def _add(self, page: Page) -> None:
        for field, value in zip(self._pages, page, strict=True):
            field.append(value)

    def _read_offset_index(self, fields: Fields, chunk: pq.ColumnChunkMetaData) -> None:
        where = fields[ColumnChunk.offset_index_offset], fields[ColumnChunk.offset_index_length]
        index, _ = read_struct(self._file.read(*where).to_pybytes(), 0)
        locations = index[OffsetIndex.page_locations]
        growth = chunk.total_uncompressed_size / max(1, chunk.total_compressed_size)
        dictionary_size = locations[0][PageLocation.offset] - self._next_offset
        if dictionary_size * growth > HEAVY_BYTES:
            return  # Only the headers tell which pages need it.
        if dictionary_size:
            self.dictionary = self._next_offset, dictionary_size
        first_rows = [location[PageLocation.first_row_index] for location in locations]
        for location, first, end in zip(
            locations, first_rows, [*first_rows[1:], self._rows], strict=True
        ):
            size = location[PageLocation.compressed_page_size]
            self._add(
                Page(location[PageLocation.offset], size, int(size * growth), first, end - first, 0)
            )
        self._values_seen = self._values

    def _visit_next_page(self) -> None:
        offset, header = self._next_offset, self._read_header()
        size = header.length + header.stored_bytes
        if header.is_dictionary:
            self.dictionary, self._dictionary_weight = (offset, size), header.decoded_bytes
        elif header.values:
            first_row = self._page(-1).first_row + self._page(-1).rows if self._pages[0] else 0
            weight = header.decoded_bytes + self._dictionary_weight * header.needs_dictionary
            self._add(Page(offset, size, weight, first_row, *self._count_rows(header, first_row)))
            self._values_seen += header.values
        self._next_offset += size

    def _count_rows(self, header: Header, first_row: int) -> tuple[int, int]:
        """The rows that start in a page, and the values that it carries of the row before."""
        if not self.level_bits:
            return header.values, 0
        if self.row_values:
            end_row = -(-(self._values_seen + header.values) // self.row_values)
            return end_row - first_row, first_row * self.row_values - self._values_seen
        start = self._next_offset + header.length
        if header.kind == PageType.DATA_PAGE_V2:
            # Some writers cut these within rows too, against the format, and then miscount them.
            length = header.details[DataPageHeaderV2.repetition_levels_byte_length]
            repetitions = self._bytes_at(start, length)
        elif header.has_rle_levels:
            body = self._bytes_at(start, header.stored_bytes)
            repetitions = content_of(header, body, self.codec).repetitions
        else:
            raise Unpaged
        rows = levels.count_rows(repetitions, header.values, self.level_bits)
        return rows, int(levels.starts_within_row(repetitions, self.level_bits))

    def _read_header(self) -> Header:
        length = 2**10
        while True:
            try:
                return Header.read(
                    memoryview(self._bytes_at(self._next_offset, length)).cast("B"), 0
                )
            except IndexError:
                if (length := 32 * length) > _LARGEST_HEADER:
                    raise

    def _bytes_at(self, offset: int, length: int) -> pa.Buffer:
        """Reads a little more than is asked, which often holds the next header."""
        start, data = self._window
        if not start <= offset <= start + len(data) - length:
            start, data = self._window = offset, self._file.read(offset, length + _WINDOW_BYTES)
        return data[offset - start : offset - start + length]
