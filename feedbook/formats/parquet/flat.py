"""Has pyarrow decode pages as one flat column without nulls, which it does quickly.

It has no call that decodes pages, so a file and its footer are made by hand around them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from feedbook.formats.parquet import spec
from feedbook.formats.parquet.spec import (
    DataPageHeader,
    Encoding,
    FileMetaData,
    PageHeader,
    PageType,
    SchemaElement,
)
from feedbook.formats.parquet.thrift import Int64, encode

_BOOLEAN = 0  # Its number among the physical types.


class FlatPage(NamedTuple):
    size: int
    encoding: int
    values: pa.Buffer
    is_dictionary: bool = False


def decode_flat(pages: Sequence[FlatPage], physical: int) -> pa.Array:
    parts = [part for page in pages for part in (_header(page), page.values)]
    count, size = sum(page.size for page in pages if not page.is_dictionary), sum(map(len, parts))
    chunk = spec.column_chunk(physical, spec.UNCOMPRESSED, count, len(spec.MAGIC), size)
    root = {SchemaElement.name: b"schema", SchemaElement.num_children: 1}
    column = {
        SchemaElement.type: physical,
        SchemaElement.repetition_type: spec.REQUIRED,
        SchemaElement.name: b"x",
    }
    footer = {
        FileMetaData.version: 1,
        FileMetaData.schema: [root, column],
        FileMetaData.num_rows: Int64(count),
        FileMetaData.row_groups: [spec.row_group([chunk], count)],
    }
    file = joined([spec.MAGIC, *parts, spec.with_trailer(encode(footer))])
    reader = pq.ParquetReader()
    reader.open(pa.BufferReader(file), pre_buffer=False)
    (values,) = reader.read_column(0).chunks
    if len(values) != count:
        raise ValueError("a page has too few values.")
    return values


def decode_bits(levels: Sequence[tuple[int, pa.Buffer]]) -> pa.BooleanArray:
    """Levels of one bit, given for each page with their number. Booleans are stored alike."""
    pages = [
        FlatPage(count, Encoding.RLE, joined([len(runs).to_bytes(4, "little"), runs]))
        for count, runs in levels
    ]
    return decode_flat(pages, _BOOLEAN)


def joined(parts: Sequence[pa.Buffer | bytes]) -> pa.Buffer:
    """In Arrow's memory, which is reused, where new bytes would fault in new pages."""
    whole = pa.allocate_buffer(sum(map(len, parts)))
    view, at = memoryview(whole).cast("B"), 0
    for part in parts:
        view[at : at + len(part)] = memoryview(part).cast("B")
        at += len(part)
    return whole


def _header(page: FlatPage) -> bytes:
    sizes = dict.fromkeys(
        [PageHeader.uncompressed_page_size, PageHeader.compressed_page_size], len(page.values)
    )
    details = {DataPageHeader.num_values: page.size, DataPageHeader.encoding: page.encoding}
    if page.is_dictionary:
        kind, field = PageType.DICTIONARY_PAGE, PageHeader.dictionary_page_header
    else:
        kind, field = PageType.DATA_PAGE, PageHeader.data_page_header
        details[DataPageHeader.definition_level_encoding] = Encoding.RLE
        details[DataPageHeader.repetition_level_encoding] = Encoding.RLE
    return encode({PageHeader.type: kind, **sizes, field: details})
