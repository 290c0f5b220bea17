"""Takes fixed-size lists of numbers, such as tokens and embeddings, straight from Parquet's pages.

pyarrow works out the nesting anew for every value, which is most of what such a column costs. If
no list and no value is null, plain values are already the array, and encoded ones can be decoded as
a flat column. Anything else, damage included, is left to pyarrow's usual way.
"""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from feedbook.formats.parquet.thrift import Fields, Int64, encode, read_struct, varint

# The numbers here, field numbers included, are from parquet.thrift.
_DATA_V1, _DICTIONARY, _DATA_V2 = 0, 2, 3
_PLAIN, _RUN_LENGTH = 0, 3
_REQUIRED = _UNCOMPRESSED = 0
_PHYSICAL = {
    "INT32": (1, pa.int32()),
    "INT64": (2, pa.int64()),
    "FLOAT": (4, pa.float32()),
    "DOUBLE": (5, pa.float64()),
}
_CODECS = {"UNCOMPRESSED": None, "SNAPPY": "snappy", "LZ4": "lz4_raw", "ZSTD": "zstd"}


class _Page(NamedTuple):
    size: int
    encoding: int
    values: pa.Buffer
    is_dictionary: bool = False


def is_vector(kind: pa.DataType) -> bool:
    lists = _storage(kind)
    if not pa.types.is_fixed_size_list(lists):
        return False
    return pa.types.is_integer(lists.value_type) or lists.value_type in (pa.float32(), pa.float64())


def read_vectors(
    chunk: pa.Buffer, about: pq.ColumnChunkMetaData, kind: pa.DataType, rows: int
) -> pa.Array | None:
    """One column of one row group, or None if it is not stored in that simple way."""
    lists, number = _storage(kind), _storage(kind).value_type
    if not 0 < about.num_values == rows * lists.list_size:
        return None
    try:
        pages = list(_pages(chunk, about))
        if sum(page.size for page in pages if not page.is_dictionary) != about.num_values:
            return None
        is_plain = all(page.encoding == _PLAIN and not page.is_dictionary for page in pages)
        values = (_joined if is_plain else _decoded)(pages, about)
        is_same_width = values.type.byte_width == number.byte_width
        values = values.view(number) if is_same_width else values.cast(number)
        array = pa.Array.from_buffers(lists, rows, [None], 0, children=[values])
    except (LookupError, ValueError, TypeError, OSError, RecursionError, NotImplementedError):
        return None
    return array if lists is kind else kind.wrap_array(array)


def _storage(kind: pa.DataType) -> pa.DataType:
    return kind.storage_type if isinstance(kind, pa.FixedShapeTensorType) else kind


def _joined(pages: list[_Page], about: pq.ColumnChunkMetaData) -> pa.Array:
    _, stored = _PHYSICAL[about.physical_type]
    if any(len(page.values) != page.size * stored.byte_width for page in pages):
        raise ValueError("not one value for each place")
    return pa.concat_arrays(
        [pa.Array.from_buffers(stored, page.size, [None, page.values], 0) for page in pages]
    )


def _decoded(pages: list[_Page], about: pq.ColumnChunkMetaData) -> pa.Array:
    """Wraps the pages as a file of one flat column without nulls, which pyarrow reads quickly."""
    parts = [b"PAR1", *(part for page in pages for part in (_flat_header(page), page.values))]
    size, count = Int64(sum(map(len, parts[1:]))), Int64(about.num_values)
    physical, _ = _PHYSICAL[about.physical_type]
    column = {1: physical, 2: [_PLAIN], 3: [b"x"], 4: _UNCOMPRESSED, 5: count, 6: size, 7: size}
    group = {1: [{2: Int64(0), 3: column | {9: Int64(len(parts[0]))}}], 2: size, 3: count}
    schema = [{4: b"schema", 5: 1}, {1: physical, 3: _REQUIRED, 4: b"x"}]
    footer = encode({1: 1, 2: schema, 3: count, 4: [group]})
    file = b"".join([*parts, footer, len(footer).to_bytes(4, "little"), b"PAR1"])
    reader = pq.ParquetFile(pa.BufferReader(file), pre_buffer=False).reader
    (values,) = reader.read_column(0).chunks
    return values


def _flat_header(page: _Page) -> bytes:
    sizes, content = {2: len(page.values), 3: len(page.values)}, {1: page.size, 2: page.encoding}
    if page.is_dictionary:
        return encode({1: _DICTIONARY, **sizes, 7: content})
    return encode({1: _DATA_V1, **sizes, 5: content | {3: _RUN_LENGTH, 4: _RUN_LENGTH}})


def _pages(chunk: pa.Buffer, about: pq.ColumnChunkMetaData) -> Iterator[_Page]:
    codec, data, at = _CODECS[about.compression], memoryview(chunk).cast("B"), 0
    while at < len(data):
        header, at = read_struct(data, at)
        size, stored_size = header[2], header[3]
        if not (0 < size <= about.total_uncompressed_size and 0 < stored_size <= len(data) - at):
            raise ValueError("impossible sizes")
        body, at = chunk[at : at + stored_size], at + stored_size
        field, read = _PAGE_READERS[header[1]]
        if header[field][1]:  # A page may be empty.
            yield read(header[field], body, size, codec)


def _dictionary(fields: Fields, body: pa.Buffer, size: int, codec: str | None) -> _Page:
    values = pa.decompress(body, size, codec) if codec else body
    return _Page(fields[1], fields[2], values, is_dictionary=True)


def _version_1(fields: Fields, body: pa.Buffer, size: int, codec: str | None) -> _Page:
    """The values are compressed together with the repetition and the definition levels."""
    count, encoding, *level_encodings = (fields[number] for number in (1, 2, 3, 4))
    body, stop = pa.decompress(body, size, codec) if codec else body, 0
    for _ in range(2):
        start = stop + 4
        stop = start + int.from_bytes(body[stop:start], "little")
    # One run of one level: all values are there, or none is and decoding will fail.
    if level_encodings != [_RUN_LENGTH] * 2 or bytes(body[start : stop - 1]) != varint(2 * count):
        raise ValueError("some values may be null")
    return _Page(count, encoding, body[stop:])


def _version_2(fields: Fields, body: pa.Buffer, size: int, codec: str | None) -> _Page:
    """The levels come first, and the values after them may be compressed."""
    count, nulls, encoding, *level_bytes = (fields[number] for number in (1, 2, 4, 5, 6))
    if nulls or not 0 <= sum(level_bytes) < size:
        raise ValueError("nulls, or damage")
    values = body[sum(level_bytes) :]
    if codec and fields.get(7, True):
        values = pa.decompress(values, size - sum(level_bytes), codec)
    return _Page(count, encoding, values)


# Each type of page, the header's field that describes it, and its reader.
_PAGE_READERS = {
    _DATA_V1: (5, _version_1),
    _DICTIONARY: (7, _dictionary),
    _DATA_V2: (8, _version_2),
}
