"""Thrift's compact protocol, in which Parquet stores its footer and the headers of its pages."""

from collections.abc import Iterator
from typing import Any

Fields = dict[int, Any]
Data = memoryview | bytes
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)
_LONG_LIST = 15  # In place of a list's size, when that follows as a varint.
STOP = b"\0"


class Int64(int):
    """A number to write as an i64. A plain one is written as an i32."""


class Encoded(bytes):
    """A struct that is already encoded."""


_KINDS = {int: _I32, Int64: _I64, bytes: _BINARY, list: _LIST, dict: _STRUCT, Encoded: _STRUCT}


def read_struct(data: Data, at: int) -> tuple[Fields, int]:
    """The fields by number, and where the struct ends. Data that ends too soon is an IndexError."""
    fields: Fields = {}
    number = 0
    while data[at]:
        number, kind, at = read_field_header(data, at, number)
        fields[number], at = read_value(data, at, kind)
    return fields, at + 1


def read_field_header(data: Data, at: int, previous: int) -> tuple[int, int, int]:
    """The field's number and kind, and where its value starts."""
    step, kind = divmod(data[at], 16)
    if step:
        return previous + step, kind, at + 1
    number, at = read_value(data, at + 1, _I16)
    return number, kind, at


def read_value(data: Data, at: int, kind: int) -> tuple[Any, int]:
    if kind in (_I16, _I32, _I64):
        zigzag, at = read_varint(data, at)
        return (zigzag >> 1) ^ -(zigzag & 1), at
    if kind == _STRUCT:
        return read_struct(data, at)
    if kind == _BINARY:
        length, at = read_varint(data, at)
        return data[at : at + length], at + length
    if kind in (_TRUE, _FALSE):
        return kind == _TRUE, at
    if kind in (_LIST, _SET):
        return _read_list(data, at)
    if kind in (_BYTE, _DOUBLE):
        return None, at + (1 if kind == _BYTE else 8)
    raise ValueError("a footer or a page's header is damaged.")


def read_list_header(data: Data, at: int) -> tuple[int, int, int]:
    """The number and the kind of the items, and where the first starts."""
    size, kind = divmod(data[at], 16)
    at += 1
    if size == _LONG_LIST:
        size, at = read_varint(data, at)
    if size > len(data) - at:
        raise IndexError
    return size, kind, at


def _read_list(data: Data, at: int) -> tuple[list[Any], int]:
    size, kind, at = read_list_header(data, at)
    kind = _BYTE if kind in (_TRUE, _FALSE) else kind  # In a list, a Boolean takes a byte.
    items = []
    for _ in range(size):
        item, at = read_value(data, at, kind)
        items.append(item)
    return items, at


def read_varint(data: Data, at: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        byte, at = data[at], at + 1
        value |= (byte & 127) << shift
        if byte < 128:
            return value, at
    raise ValueError("an endless integer")


def encode(value: Any) -> bytes:
    """Numbers are not negative, field numbers rise by 15 at most, and lists are not empty."""
    if isinstance(value, Encoded):
        return value
    if isinstance(value, int):
        return varint(value << 1)
    if isinstance(value, bytes):
        return varint(len(value)) + value
    if isinstance(value, list):
        return list_header(len(value), _KINDS[type(value[0])]) + b"".join(map(encode, value))
    return b"".join(_encoded_fields(value)) + STOP


def _encoded_fields(fields: Fields) -> Iterator[bytes]:
    previous = 0
    for number, value in fields.items():
        step, previous = (number - previous) << 4, number
        if isinstance(value, bool):  # It is all in the header.
            yield bytes([step | (_TRUE if value else _FALSE)])
        else:
            yield bytes([step | _KINDS[type(value)]]) + encode(value)


def list_header(size: int, kind: int = _STRUCT) -> bytes:
    if size < _LONG_LIST:
        return bytes([size << 4 | kind])
    return bytes([_LONG_LIST << 4 | kind]) + varint(size)


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)
