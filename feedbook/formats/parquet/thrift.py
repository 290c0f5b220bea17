"""The part of Thrift's compact protocol that Parquet's page headers and a minimal footer need."""

from typing import Any

Fields = dict[int, Any]
_TRUE, _FALSE, _I16, _I32, _I64, _BINARY, _LIST, _STRUCT = 1, 2, 4, 5, 6, 8, 9, 12


class Int64(int):
    """A number to write as an i64. A plain one is written as an i32."""


_KINDS = {int: _I32, Int64: _I64, bytes: _BINARY, list: _LIST, dict: _STRUCT}


def read_struct(data: memoryview, at: int) -> tuple[Fields, int]:
    """The fields by number, less the binary ones, and where the struct ends."""
    fields: Fields = {}
    number = 0
    while tag := data[at]:
        number, kind, at = number + (tag >> 4), tag & 15, at + 1
        if tag < 16 or kind not in (_TRUE, _FALSE, _I16, _I32, _I64, _BINARY, _STRUCT):
            raise ValueError("not a field of a page header")
        if kind == _STRUCT:
            fields[number], at = read_struct(data, at)
        elif kind == _BINARY:
            at = sum(_read_varint(data, at))
        elif kind in (_TRUE, _FALSE):
            fields[number] = kind == _TRUE
        else:
            zigzag, at = _read_varint(data, at)
            fields[number] = (zigzag >> 1) ^ -(zigzag & 1)
    return fields, at + 1


def encode(value: Any) -> bytes:
    """Numbers are not negative, field numbers rise by 15 at most, and lists have 1 to 14 items."""
    if isinstance(value, int):
        return varint(value << 1)
    if isinstance(value, bytes):
        return varint(len(value)) + value
    if isinstance(value, list):
        return bytes([len(value) << 4 | _KINDS[type(value[0])]]) + b"".join(map(encode, value))
    encoded, previous = b"", 0
    for number, field in value.items():
        encoded += bytes([(number - previous) << 4 | _KINDS[type(field)]]) + encode(field)
        previous = number
    return encoded + b"\0"


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def _read_varint(data: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 127) << 7 * index
        if byte < 128:
            return value, at + index + 1
    raise ValueError("an endless integer")
