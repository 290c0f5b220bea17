"""Finds rows in the pages of a list column, where a repetition level of 0 starts a row.

Version 2 pages hold whole rows and count them. Version 1 pages do neither. Their levels are runs,
each either one level that repeats, or several packed in bits.
"""

import numpy as np
import pyarrow as pa

from feedbook.formats.parquet.flat import decode_bits
from feedbook.formats.parquet.headers import Content, Header
from feedbook.formats.parquet.spec import DataPageHeaderV2, PageHeader, PageType
from feedbook.formats.parquet.thrift import encode, read_varint, varint


def count_rows(repetitions: pa.Buffer, values: int, width: int) -> int:
    """How many rows start among the first ``values`` levels, each of ``width`` bits."""
    if width == 1:  # By far the most usual, and pyarrow can decode it.
        return decode_bits([(values, repetitions)]).false_count
    data, at = repetitions.to_pybytes(), 0
    rows, packed, packed_levels = 0, [], 0
    while values > 0:
        head, at = read_varint(data, at)
        length, is_packed = divmod(head, 2)
        if is_packed:  # The last such run is padded to a multiple of 8.
            packed.append(data[at : at + length * width])
            packed_levels += min(8 * length, values)
            at, values = at + length * width, values - 8 * length
        else:
            rows += 0 if data[at] else min(length, values)
            at, values = at + 1, values - length
    bits = np.unpackbits(np.frombuffer(b"".join(packed), np.uint8), bitorder="little")
    levels = bits[: packed_levels * width].reshape(packed_levels, width)
    return rows + packed_levels - int(np.count_nonzero(levels.any(axis=1)))


def starts_within_row(repetitions: pa.Buffer, width: int) -> bool:
    data = repetitions[:11].to_pybytes()
    _, at = read_varint(data, 0)
    return data[at] % 2**width != 0


def as_first_page(header: Header, content: Content, width: int) -> bytes:
    """A page that starts within a row, rewritten so that the rest of that row is a row by itself.

    A reader refuses it otherwise. As version 2, it need not be compressed again.
    """
    data = content.repetitions.to_pybytes()
    head, at = read_varint(data, 0)
    length, is_packed = divmod(head, 2)
    if is_packed:
        repetitions = data[:at] + bytes([data[at] >> width << width]) + data[at + 1 :]
    else:
        rest_of_run = varint(2 * (length - 1)) + data[at : at + 1] if length > 1 else b""
        repetitions = varint(2 * 1) + b"\0" + rest_of_run + data[at + 1 :]
    size = len(repetitions) + len(content.definitions) + len(content.values)
    details = {
        DataPageHeaderV2.num_values: header.values,
        DataPageHeaderV2.num_nulls: 0,  # The reader takes these two from the levels.
        DataPageHeaderV2.num_rows: 0,
        DataPageHeaderV2.encoding: header.encoding,
        DataPageHeaderV2.definition_levels_byte_length: len(content.definitions),
        DataPageHeaderV2.repetition_levels_byte_length: len(repetitions),
        DataPageHeaderV2.is_compressed: False,
    }
    fields = {
        PageHeader.type: PageType.DATA_PAGE_V2,
        PageHeader.uncompressed_page_size: size,
        PageHeader.compressed_page_size: size,
        PageHeader.data_page_header_v2: details,
    }
    return b"".join([encode(fields), repetitions, content.definitions, content.values])
