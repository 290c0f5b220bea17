"""The pages of a column chunk: their headers, and the levels and values within them."""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from feedbook.formats.parquet.spec import (
    DataPageHeader,
    DataPageHeaderV2,
    Encoding,
    PageHeader,
    PageType,
)
from feedbook.formats.parquet.thrift import Data, Fields, read_struct

# By pyarrow's names. Any other codec is left to pyarrow's own reader.
CODECS = {
    "UNCOMPRESSED": None,
    "SNAPPY": "snappy",
    "GZIP": "gzip",
    "BROTLI": "brotli",
    "LZ4": "lz4_raw",
    "ZSTD": "zstd",
}
_DETAILS = {
    PageType.DATA_PAGE: PageHeader.data_page_header,
    PageType.DICTIONARY_PAGE: PageHeader.dictionary_page_header,
    PageType.DATA_PAGE_V2: PageHeader.data_page_header_v2,
}


class Header(NamedTuple):
    kind: int
    length: int  # Of the header itself.
    stored_bytes: int
    decoded_bytes: int
    crc: int | None
    details: Fields

    @classmethod
    def read(cls, data: Data, at: int) -> "Header":
        fields, end = read_struct(data, at)
        kind = fields[PageHeader.type]
        sizes = fields[PageHeader.compressed_page_size], fields[PageHeader.uncompressed_page_size]
        if min(sizes) < 0:
            raise ValueError("a page has a negative size.")
        return cls(kind, end - at, *sizes, fields.get(PageHeader.crc), fields[_DETAILS[kind]])

    @property
    def values(self) -> int:
        return self.details[DataPageHeader.num_values]

    @property
    def encoding(self) -> int:
        is_v2 = self.kind == PageType.DATA_PAGE_V2
        return self.details[DataPageHeaderV2.encoding if is_v2 else DataPageHeader.encoding]

    @property
    def is_dictionary(self) -> bool:
        return self.kind == PageType.DICTIONARY_PAGE

    @property
    def needs_dictionary(self) -> bool:
        by_index = self.encoding in (Encoding.PLAIN_DICTIONARY, Encoding.RLE_DICTIONARY)
        return by_index and not self.is_dictionary

    @property
    def has_rle_levels(self) -> bool:
        """Only the first writers used another encoding for them."""
        levels = DataPageHeader.definition_level_encoding, DataPageHeader.repetition_level_encoding
        return self.kind != PageType.DATA_PAGE or {*map(self.details.get, levels)} == {Encoding.RLE}


class Content(NamedTuple):
    """A page of a list column, decompressed."""

    repetitions: pa.Buffer
    definitions: pa.Buffer
    values: pa.Buffer


def pages_of(chunk: pa.Buffer) -> Iterator[tuple[Header, pa.Buffer]]:
    data, at = memoryview(chunk).cast("B"), 0
    while at < len(data):
        header = Header.read(data, at)
        start = at + header.length
        at = start + header.stored_bytes
        if at > len(data):
            raise ValueError("a page goes beyond its column.")
        yield header, chunk[start:at]


def content_of(header: Header, body: pa.Buffer, codec: str | None) -> Content:
    if header.crc is not None and zlib.crc32(body) != header.crc % 2**32:
        raise ValueError("a page fails its checksum.")
    if header.kind == PageType.DATA_PAGE_V2:  # Only the values are compressed.
        middle = header.details[DataPageHeaderV2.repetition_levels_byte_length]
        end = middle + header.details[DataPageHeaderV2.definition_levels_byte_length]
        if not 0 <= middle <= end <= header.decoded_bytes:
            raise ValueError("a page's levels have impossible sizes.")
        values = body[end:]
        if codec and header.details.get(DataPageHeaderV2.is_compressed, True):
            values = pa.decompress(values, header.decoded_bytes - end, codec)
        return Content(body[:middle], body[middle:end], values)
    rest = pa.decompress(body, header.decoded_bytes, codec) if codec else body
    if header.is_dictionary:
        return Content(rest[:0], rest[:0], rest)
    repetitions, rest = _after_length(rest)
    definitions, rest = _after_length(rest)
    return Content(repetitions, definitions, rest)


def repeats_values(chunk: pa.Buffer) -> bool:
    """Whether a dictionary stands for more values than it has, so that decoding multiplies it."""
    entries = uses = 0
    try:
        for header, _ in pages_of(chunk):
            if header.is_dictionary:
                entries = header.values
            elif not header.needs_dictionary:
                break
            else:
                uses += header.values
    except (LookupError, ValueError, TypeError, RecursionError):
        return False  # pyarrow will say what is wrong.
    return uses > 1.05 * entries


def _after_length(data: pa.Buffer) -> tuple[pa.Buffer, pa.Buffer]:
    end = 4 + int.from_bytes(data[:4], "little")
    return data[4:end], data[end:]
