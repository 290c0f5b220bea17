"""How a file's columns lie in its leaves, which are the flat columns that Parquet stores."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from feedbook.formats.parquet.pages import is_ragged_numbers, is_vector
from feedbook.formats.tensors import with_arrow_tensors

_OFFSET_BYTES = 4


@dataclass(frozen=True)
class Leaf:
    column: str
    physical: str
    width: int  # What one value takes in memory, apart from the content of text and bytes.
    can_be_dictionary: bool


class Layout:
    """Files with the same columns share one."""

    def __init__(self, stored: bytes, physical_types: tuple[str, ...]) -> None:
        self._arguments = stored, physical_types
        self.stored_schema = pa.ipc.read_schema(pa.py_buffer(stored))
        self.schema = pa.schema(map(with_arrow_tensors, self.stored_schema))
        self.leaves: list[Leaf] = []
        self.leaves_of: dict[str, range] = {}
        for field in self.stored_schema:
            first, is_plain = len(self.leaves), not has_extension(field)
            for kind in _leaf_types(field.type):
                physical = physical_types[len(self.leaves)]
                is_text = physical == "BYTE_ARRAY" and not pa.types.is_decimal(kind)
                self.leaves.append(Leaf(field.name, physical, _width(kind), is_text and is_plain))
            self.leaves_of[field.name] = range(first, len(self.leaves))
        self.vector_types = {
            self.leaves_of[field.name].start: field.type
            for field in self.stored_schema
            if is_vector(field.type) or is_ragged_numbers(field.type)
        }
        self.ray_tensor_columns = {
            stored.name
            for stored, field in zip(self.stored_schema, self.schema, strict=True)
            if stored.type != field.type
        }
        self.int96_columns = {leaf.column for leaf in self.leaves if leaf.physical == "INT96"}

    @staticmethod
    def of(metadata: pq.FileMetaData, int96_unit: str) -> "Layout":
        reader = open_reader(pa.BufferReader(b""), metadata, int96_unit)
        stored = reader.schema_arrow.remove_metadata().serialize().to_pybytes()
        columns = map(metadata.schema.column, range(metadata.num_columns))
        return _shared(stored, tuple(column.physical_type for column in columns))

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared, self._arguments  # Which extension types exist differs between processes.


@lru_cache(maxsize=64)
def _shared(stored: bytes, physical_types: tuple[str, ...]) -> Layout:
    return Layout(stored, physical_types)


def open_reader(
    source: Any, metadata: pq.FileMetaData, int96_unit: str, **options: Any
) -> pq.ParquetReader:
    reader = pq.ParquetReader()
    reader.open(
        source,
        metadata=metadata,
        pre_buffer=False,
        coerce_int96_timestamp_unit=int96_unit,
        page_checksum_verification=True,
        arrow_extensions_enabled=True,
        **options,
    )
    return reader


def has_extension(field: pa.Field) -> bool:
    kind = field.type
    if isinstance(kind, pa.BaseExtensionType) or b"ARROW:extension:name" in (field.metadata or {}):
        return True
    return any(has_extension(kind.field(index)) for index in range(kind.num_fields))


def _leaf_types(kind: pa.DataType) -> Iterator[pa.DataType]:
    if isinstance(kind, pa.BaseExtensionType):
        yield from _leaf_types(kind.storage_type)
    elif kind.num_fields:
        for index in range(kind.num_fields):
            yield from _leaf_types(kind.field(index).type)
    else:
        yield kind


def _width(kind: pa.DataType) -> int:
    try:
        return max(1, kind.bit_width // 8)
    except ValueError:  # Text and bytes have no fixed width.
        return _OFFSET_BYTES
