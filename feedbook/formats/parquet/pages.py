"""Takes fixed-size lists of numbers, such as tokens and embeddings, straight from Parquet's pages.

pyarrow works out the nesting anew for every value, which is most of what such a column costs. If
no list and no value is null, plain values are already the array, and encoded ones can be decoded as
a flat column. Anything else, damage included, is left to pyarrow's usual way.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from feedbook.formats.parquet import spec
from feedbook.formats.parquet.headers import CODECS, Header, content_of, pages_of
from feedbook.formats.parquet.spec import (
    DataPageHeader,
    DataPageHeaderV2,
    Encoding,
    FileMetaData,
    PageHeader,
    PageType,
    SchemaElement,
)
from feedbook.formats.parquet.thrift import Int64, encode, varint

# Each physical type's number in parquet.thrift, and its type in Arrow.
_PHYSICAL = {
    "INT32": (1, pa.int32()),
    "INT64": (2, pa.int64()),
    "FLOAT": (4, pa.float32()),
    "DOUBLE": (5, pa.float64()),
}
_QUICK_CODECS = ("UNCOMPRESSED", "SNAPPY", "LZ4", "ZSTD")  # With the others, little is gained.
_UNUSUAL = (LookupError, ValueError, TypeError, OSError, RecursionError, NotImplementedError)


class _Page(NamedTuple):
    size: int
    encoding: int
    values: pa.Buffer
    is_dictionary: bool


def is_vector(kind: pa.DataType) -> bool:
    lists = _storage(kind)
    if not pa.types.is_fixed_size_list(lists):
        return False
    return pa.types.is_integer(lists.value_type) or lists.value_type in (pa.float32(), pa.float64())


def number_type(kind: pa.DataType) -> pa.DataType:
    return _storage(kind).value_type


def vector_size(kind: pa.DataType) -> int:
    return _storage(kind).list_size


def read_vectors(
    chunk: pa.Buffer, about: pq.ColumnChunkMetaData, kind: pa.DataType, rows: int
) -> pa.Array | None:
    """One column of one row group, or None if it is not stored in that simple way."""
    if not 0 < about.num_values == rows * vector_size(kind):
        return None
    values = read_values([chunk], about, number_type(kind))
    if values is None or len(values) != about.num_values:
        return None
    return as_vectors(values, kind)


def read_values(
    runs: Iterable[pa.Buffer], about: pq.ColumnChunkMetaData, number: pa.DataType
) -> pa.Array | None:
    """All the numbers in some runs of a list column's pages, or None if any could be null."""
    if about.compression not in _QUICK_CODECS:
        return None
    try:
        pages = [page for run in runs for page in _pages(run, about)]
        if all(page.encoding == Encoding.PLAIN and not page.is_dictionary for page in pages):
            values = _joined(pages, about)
        else:
            values = _decoded(pages, about)
        is_same_width = values.type.byte_width == number.byte_width
        return values.view(number) if is_same_width else values.cast(number)
    except _UNUSUAL:
        return None


def as_vectors(values: pa.Array, kind: pa.DataType) -> pa.Array:
    lists = _storage(kind)
    array = pa.Array.from_buffers(
        lists, len(values) // lists.list_size, [None], 0, children=[values]
    )
    return array if lists is kind else kind.wrap_array(array)


def _storage(kind: pa.DataType) -> pa.DataType:
    return kind.storage_type if isinstance(kind, pa.FixedShapeTensorType) else kind


def _pages(run: pa.Buffer, about: pq.ColumnChunkMetaData) -> Iterator[_Page]:
    for header, body in pages_of(run):
        if not 0 < header.decoded_bytes <= about.total_uncompressed_size:
            raise ValueError("an impossible size")
        if header.values:  # A page may be empty.
            content = content_of(header, body, CODECS[about.compression])
            if not header.is_dictionary and _may_have_nulls(header, content.definitions):
                raise ValueError("some values may be null")
            yield _Page(header.values, header.encoding, content.values, header.is_dictionary)


def _may_have_nulls(header: Header, definitions: pa.Buffer) -> bool:
    if header.kind == PageType.DATA_PAGE_V2:
        return header.details[DataPageHeaderV2.num_nulls] != 0
    # One run of one level: all values are there, or none is and decoding will fail.
    return not header.has_rle_levels or bytes(definitions[:-1]) != varint(2 * header.values)


def _joined(pages: list[_Page], about: pq.ColumnChunkMetaData) -> pa.Array:
    _, stored = _PHYSICAL[about.physical_type]
    if any(len(page.values) != page.size * stored.byte_width for page in pages):
        raise ValueError("not one value for each place")
    arrays = [pa.Array.from_buffers(stored, page.size, [None, page.values], 0) for page in pages]
    return arrays[0] if len(arrays) == 1 else pa.concat_arrays(arrays)


def _decoded(pages: list[_Page], about: pq.ColumnChunkMetaData) -> pa.Array:
    """Wraps the pages as a file of one flat column without nulls, which pyarrow reads quickly.

    pyarrow has no call that decodes pages, so the file and its footer are made by hand.
    """
    parts = [part for page in pages for part in (_flat_header(page), page.values)]
    count = sum(page.size for page in pages if not page.is_dictionary)
    physical, _ = _PHYSICAL[about.physical_type]
    size = sum(map(len, parts))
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
    reader = pq.ParquetReader()
    file = b"".join([spec.MAGIC, *parts, spec.with_trailer(encode(footer))])
    reader.open(pa.BufferReader(file), pre_buffer=False)
    (values,) = reader.read_column(0).chunks
    if len(values) != count:
        raise ValueError("not one value for each place")
    return values


def _flat_header(page: _Page) -> bytes:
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
