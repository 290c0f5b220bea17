"""Turns a batch of rows into serialized ``tf.train.Example`` messages."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from feedbook.formats.columns import list_lengths, offsets_of, unwrap
from feedbook.formats.errors import ShardError
from feedbook.formats.tfrecord import features, wire
from feedbook.formats.tfrecord.features import Node, Tensor

_Entry = tuple[str, pa.Array, np.ndarray]  # A name, flat values, and where each row's values start.


def encode(batch: pa.RecordBatch, node: Node) -> pa.Array:
    parts = []
    for name, values, offsets in _entries(batch.to_struct_array(), node, "", []):
        parts += _entry(name.encode(), *_pack(values, offsets))
    total = np.sum([wire.sizes(part) for part in parts], axis=0)
    return wire.join(wire.by_length(total, lambda size: wire.header(wire.FIELD_1, size)), *parts)


def _entries(array: pa.Array, node: Node, path: str, levels: list[np.ndarray]) -> Iterator[_Entry]:
    """``levels`` holds the lengths of the sequences around this node, outermost first."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    _refuse_nulls(array, path)
    if isinstance(array.type, pa.BaseExtensionType):
        array = unwrap(array)
    kind, settings = features.content(node, path)
    if kind == "featuresDict":
        for name, child in settings["features"].items():
            yield from _entries(array.field(name), child, features.join(path, name), levels)
    elif kind == "sequence":
        inner = [*levels, list_lengths(array)]
        yield from _entries(array.flatten(), settings["feature"], path, inner)
    else:
        yield from _leaf(array, Tensor.of(kind, settings), path, levels)


def _leaf(array: pa.Array, tensor: Tensor, path: str, levels: list[np.ndarray]) -> Iterator[_Entry]:
    offsets = offsets_of(levels[0]) if levels else np.arange(len(array) + 1)
    for depth, lengths in enumerate(levels[1:]):
        yield f"{path}/ragged_row_lengths_{depth}", pa.array(lengths), offsets
        offsets = offsets_of(lengths)[offsets]
    count, size = len(array), math.prod(tensor.dims)
    for _ in tensor.dims:
        array = array.flatten()
        _refuse_nulls(array, path)
    if tensor.encoding == "bytes":
        array, size = wire.cut(array.to_numpy(), np.arange(count + 1) * size * 8), 1
    yield f"{path}/ragged_flat_values" if len(levels) > 1 else path, array, offsets * size


def _refuse_nulls(array: pa.Array, path: str) -> None:
    if array.null_count:
        raise ShardError(
            f"TFRecord cannot hold the nulls in column {path!r}. Fill them, or use Parquet."
        )


def _pack(values: pa.Array, offsets: np.ndarray) -> tuple[int, pa.Array]:
    """The kind of list, and each row's values as that list holds them."""
    if pa.types.is_floating(values.type):
        return wire.FLOATS, wire.cut(np.asarray(values, "<f4"), 4 * offsets)
    if pa.types.is_integer(values.type) or values.type == pa.bool_():
        data, places = wire.pack_varints(values.to_numpy(zero_copy_only=False).astype(np.uint64))
        return wire.INTEGERS, wire.cut(data, places[offsets])
    values = values.cast(pa.large_binary())
    heads = wire.by_length(wire.sizes(values), lambda size: wire.header(wire.FIELD_1, size))
    data, places = wire.uncut(wire.join(heads, values))
    return wire.BYTES, wire.cut(data, places[offsets])


def _entry(name: bytes, kind: int, bodies: pa.Array) -> list[pa.Array]:
    def head(size: int) -> bytes:
        packed = wire.header(wire.FIELD_1, size) if size and kind != wire.BYTES else b""
        typed = wire.header(kind, len(packed) + size) + packed
        named = wire.header(wire.FIELD_1, len(name)) + name
        named += wire.header(wire.FIELD_2, len(typed) + size) + typed
        return wire.header(wire.FIELD_1, len(named) + size) + named

    return [wire.by_length(wire.sizes(bodies), head), bodies]
