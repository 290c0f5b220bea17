"""Takes lists of numbers, such as tokens and embeddings, straight from Parquet's pages.

pyarrow works out the nesting anew for every value, which is most of what such a column costs. If
no list is null or empty and no value is null, plain values are already the array, and encoded ones
can be decoded as a flat column. Anything else, damage included, is left to pyarrow's usual way.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from feedbook.formats.parquet.flat import FlatPage, decode_bits, decode_flat
from feedbook.formats.parquet.headers import CODECS, Content, Header, content_of, pages_of
from feedbook.formats.parquet.spec import DataPageHeaderV2, Encoding, PageType
from feedbook.formats.parquet.thrift import varint

# Each physical type's number in parquet.thrift, and its type in Arrow.
_PHYSICAL = {
    "INT32": (1, pa.int32()),
    "INT64": (2, pa.int64()),
    "FLOAT": (4, pa.float32()),
    "DOUBLE": (5, pa.float64()),
}
_QUICK_CODECS = ("UNCOMPRESSED", "SNAPPY", "LZ4", "ZSTD")  # With the others, little is gained.
_UNUSUAL = (LookupError, ValueError, TypeError, OSError, RecursionError, NotImplementedError)


def is_vector(kind: pa.DataType) -> bool:
    return pa.types.is_fixed_size_list(_storage(kind)) and _holds_numbers(_storage(kind))


def is_ragged_numbers(kind: pa.DataType) -> bool:
    return (pa.types.is_list(kind) or pa.types.is_large_list(kind)) and _holds_numbers(kind)


def vector_size(kind: pa.DataType) -> int:
    return _storage(kind).list_size


def read_vectors(
    chunk: pa.Buffer, about: pq.ColumnChunkMetaData, kind: pa.DataType, rows: int
) -> pa.Array | None:
    """One column of one row group, or None if it is not stored in that simple way."""
    if is_vector(kind) and not 0 < about.num_values == rows * vector_size(kind):
        return None
    array = read_lists([chunk], about, kind)
    return array if array is not None and len(array) == rows else None


def read_lists(
    runs: Iterable[pa.Buffer], about: pq.ColumnChunkMetaData, kind: pa.DataType, carried: int = 0
) -> pa.Array | None:
    """The rows that start in some runs of pages. A ragged last one may be cut short.

    Args:
        carried: For lists of one size, how many values come before the first of those rows.
    """
    if about.compression not in _QUICK_CODECS:
        return None
    try:
        pages = [page for run in runs for page in _pages(run, about, is_vector(kind))]
        values = _values(pages, about, _storage(kind).value_type)
        return (
            _as_vectors(values[carried:], kind)
            if is_vector(kind)
            else _as_lists(values, pages, kind)
        )
    except _UNUSUAL:
        return None


def aligned(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers that were left within their page start anywhere, which not all readers can take."""

    def align(array: pa.Array) -> pa.Array:
        values = array.buffers()[-1]
        return pa.concat_arrays([array]) if values and values.address % 8 else array

    return pa.chunked_array(map(align, column.chunks), column.type)


def _holds_numbers(lists: pa.DataType) -> bool:
    return pa.types.is_integer(lists.value_type) or lists.value_type in (pa.float32(), pa.float64())


def _storage(kind: pa.DataType) -> pa.DataType:
    return kind.storage_type if isinstance(kind, pa.FixedShapeTensorType) else kind


def _pages(
    run: pa.Buffer, about: pq.ColumnChunkMetaData, has_one_size: bool
) -> Iterator[tuple[Header, Content]]:
    for header, body in pages_of(run):
        if not 0 < header.decoded_bytes <= about.total_uncompressed_size:
            raise ValueError("an impossible size")
        if header.values:  # A page may be empty.
            content = content_of(header, body, CODECS[about.compression])
            if not (header.is_dictionary or _is_full(header, content, has_one_size)):
                raise ValueError("some values may be missing")
            yield header, content


def _is_full(header: Header, content: Content, has_one_size: bool) -> bool:
    if header.kind == PageType.DATA_PAGE_V2 and has_one_size:
        return header.details[DataPageHeaderV2.num_nulls] == 0
    # One run of one level: all values are there, or none is and decoding will fail.
    return header.has_rle_levels and bytes(content.definitions[:-1]) == varint(2 * header.values)


def _values(
    pages: list[tuple[Header, Content]], about: pq.ColumnChunkMetaData, number: pa.DataType
) -> pa.Array:
    physical, stored = _PHYSICAL[about.physical_type]
    flat = [FlatPage(h.values, h.encoding, content.values, h.is_dictionary) for h, content in pages]
    if all(page.encoding == Encoding.PLAIN and not page.is_dictionary for page in flat):
        values = _plain(flat, stored)
    else:
        values = decode_flat(flat, physical)
    return values.view(number) if stored.byte_width == number.byte_width else values.cast(number)


def _plain(pages: list[FlatPage], stored: pa.DataType) -> pa.Array:
    if any(len(page.values) != page.size * stored.byte_width for page in pages):
        raise ValueError("not one value for each place")
    arrays = [pa.Array.from_buffers(stored, page.size, [None, page.values], 0) for page in pages]
    return arrays[0] if len(arrays) == 1 else pa.concat_arrays(arrays)


def _as_vectors(values: pa.Array, kind: pa.DataType) -> pa.Array:
    lists = _storage(kind)
    rows = len(values) // lists.list_size
    array = pa.Array.from_buffers(lists, rows, [None], 0, children=[values])
    return array if lists is kind else kind.wrap_array(array)


def _as_lists(values: pa.Array, pages: list[tuple[Header, Content]], kind: pa.DataType) -> pa.Array:
    levels = [(h.values, content.repetitions) for h, content in pages if not h.is_dictionary]
    offsets = np.append(_places_of_false(decode_bits(levels)), len(values))
    offsets = offsets.astype(
        np.int64 if pa.types.is_large_list(kind) else np.int32, casting="same_kind"
    )
    return pa.Array.from_buffers(
        kind, len(offsets) - 1, [None, pa.py_buffer(offsets)], 0, children=[values]
    )


def _places_of_false(bits: pa.BooleanArray) -> np.ndarray:
    """They are few, so only the bytes that have one are unpacked."""
    packed = np.frombuffer(bits.buffers()[1], np.uint8, -(-len(bits) // 8))
    (some,) = (packed != 255).nonzero()
    (within,) = np.unpackbits(~packed[some], bitorder="little").nonzero()
    places = some[within // 8] * 8 + within % 8
    return places[places < len(bits)]
