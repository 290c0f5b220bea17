"""The names that parquet.thrift gives to the fields and the constants that are used here."""

from collections.abc import Sequence

from feedbook.formats.parquet.thrift import Encoded, Fields, Int64, encode

MAGIC, ENCRYPTED_MAGIC = b"PAR1", b"PARE"
TRAILER_BYTES = 8  # The footer's length, and the magic.
REQUIRED = UNCOMPRESSED = 0


class PageType:
    DATA_PAGE, DICTIONARY_PAGE, DATA_PAGE_V2 = 0, 2, 3


class Encoding:
    PLAIN, PLAIN_DICTIONARY, RLE, RLE_DICTIONARY = 0, 2, 3, 8


class FileMetaData:
    version, schema, num_rows, row_groups, encryption_algorithm = 1, 2, 3, 4, 8


class SchemaElement:
    type, repetition_type, name, num_children = 1, 3, 4, 5


class RowGroup:
    columns, total_byte_size, num_rows = 1, 2, 3


class ColumnChunk:
    file_offset, meta_data, offset_index_offset, offset_index_length = 2, 3, 4, 5
    crypto_metadata = 8


class ColumnMetaData:
    type, encodings, path_in_schema, codec, num_values = 1, 2, 3, 4, 5
    total_uncompressed_size, total_compressed_size, data_page_offset = 6, 7, 9


class OffsetIndex:
    page_locations = 1


class PageLocation:
    offset, compressed_page_size, first_row_index = 1, 2, 3


class PageHeader:
    type, uncompressed_page_size, compressed_page_size, crc = 1, 2, 3, 4
    data_page_header, dictionary_page_header, data_page_header_v2 = 5, 7, 8


class DataPageHeader:
    """A dictionary's header has the first two of these."""

    num_values, encoding, definition_level_encoding, repetition_level_encoding = 1, 2, 3, 4


class DataPageHeaderV2:
    num_values, num_nulls, num_rows, encoding = 1, 2, 3, 4
    definition_levels_byte_length, repetition_levels_byte_length, is_compressed = 5, 6, 7


def column_chunk(physical: int, codec: int, values: int, offset: int, size: int) -> Encoded:
    """The least that a reader needs to find some pages and decode them."""
    about = {
        ColumnMetaData.type: physical,
        ColumnMetaData.encodings: [Encoding.PLAIN],
        ColumnMetaData.path_in_schema: [b"x"],
        ColumnMetaData.codec: codec,
        ColumnMetaData.num_values: Int64(values),
        ColumnMetaData.total_uncompressed_size: Int64(size),
        ColumnMetaData.total_compressed_size: Int64(size),
        ColumnMetaData.data_page_offset: Int64(offset),
    }
    return Encoded(encode({ColumnChunk.file_offset: Int64(0), ColumnChunk.meta_data: about}))


def row_group(chunks: Sequence[Encoded], rows: int) -> Fields:
    return {
        RowGroup.columns: list(chunks),
        RowGroup.total_byte_size: Int64(0),
        RowGroup.num_rows: Int64(rows),
    }


def with_trailer(footer: bytes) -> bytes:
    return footer + len(footer).to_bytes(4, "little") + MAGIC
