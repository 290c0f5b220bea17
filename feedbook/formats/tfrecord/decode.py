"""Turns serialized ``tf.train.Example`` messages into a table, as their features describe."""

import math
import zlib

import numpy as np
import pyarrow as pa

from feedbook.formats.columns import nest, to_lists
from feedbook.formats.tfrecord import features, wire
from feedbook.formats.tfrecord.entries import Entries, normalized
from feedbook.formats.tfrecord.features import Node, Tensor

_MAX_INFLATED_BYTES = 2**30


def decode(
    data: np.ndarray, starts: np.ndarray, stops: np.ndarray, nodes: dict[str, Node]
) -> pa.Table:
    """``nodes`` has the feature of each column that is wanted."""

    def table(entries: Entries) -> pa.Table:
        return pa.table({name: _decode(entries, node, name, 0)[0] for name, node in nodes.items()})

    try:
        return table(Entries(data, starts, stops))
    except wire.Unusual:
        return table(normalized(wire.gather(data, starts, stops)))


def decoded_schema(nodes: dict[str, Node]) -> pa.Schema:
    nothing = np.zeros(0, np.int64)
    return decode(np.zeros(1, np.uint8), nothing, nothing, nodes).schema


def _decode(
    entries: Entries, node: Node, path: str, depth: int
) -> tuple[pa.Array, list[np.ndarray]]:
    """A node's values, and the lengths of the ``depth`` sequences around it, outermost first."""
    kind, settings = features.content(node, path)
    if kind == "featuresDict":
        names = list(settings["features"])
        found = [_decode(entries, settings["features"][n], f"{path}/{n}", depth) for n in names]
        levels = found[0][1]
        if not all(all(map(np.array_equal, levels, other)) for _, other in found):
            raise ValueError(f"the parts of {path!r} have different lengths")
        return pa.StructArray.from_arrays([array for array, _ in found], names), levels
    if kind == "sequence":
        values, (*levels, lengths) = _decode(entries, settings["feature"], path, depth + 1)
        if (length := int(settings.get("length", -1))) <= 0:
            return to_lists(values, lengths), levels
        _expect(lengths, length, path)
        return pa.FixedSizeListArray.from_arrays(values, length), levels
    return _leaf(entries, Tensor.of(kind, settings), path, depth)


def _leaf(
    entries: Entries, tensor: Tensor, path: str, depth: int
) -> tuple[pa.Array, list[np.ndarray]]:
    unknown = tensor.dims.count(-1)
    size = math.prod(dim for dim in tensor.dims if dim >= 0)
    name = f"{path}/value" if unknown > 1 else path
    values, counts = entries.values(name + "/ragged_flat_values" * (depth > 1), _list_kind(tensor))
    if tensor.encoding != "none":
        values, sizes = _from_raw(values, tensor)
    elif depth:
        if unknown or (counts % size).any():
            raise ValueError(f"{path!r} does not divide into tensors of shape {tensor.dims}")
        sizes, counts = np.full(len(values) // size, size), counts // size
    else:
        sizes, counts = counts, (counts > 0) | (unknown > 0 and not tensor.optional)
        sizes = sizes[counts]
    if unknown > 1:
        shapes = entries.values(f"{path}/shape", wire.INTEGERS)[0].to_numpy()
        shapes = shapes.reshape(len(sizes), len(tensor.dims))
    else:
        shapes = np.where(np.equal(tensor.dims, -1), sizes[:, None] // size, tensor.dims)
    shapes = shapes.astype(np.int64)
    if (shapes < 0).any() or (shapes > 2**24 + len(values)).any():
        raise ValueError(f"{path!r} has an impossible shape")
    _expect(sizes, shapes.prod(axis=1), path)
    array = nest(_to_type(values, tensor.kind), tensor.dims, shapes)
    if depth:
        return array, _levels(entries, path, depth, counts)
    if tensor.optional:
        return array.take(pa.array(np.cumsum(counts) - 1, mask=counts == 0)), []
    if (counts != 1).any():
        raise ValueError(f"a record has no single value for {path!r}")
    return array, []


def _levels(entries: Entries, path: str, depth: int, counts: np.ndarray) -> list[np.ndarray]:
    ragged = [
        entries.values(f"{path}/ragged_row_lengths_{level}", wire.INTEGERS)
        for level in range(depth - 1)
    ]
    return [ragged[0][1], *(lengths.to_numpy() for lengths, _ in ragged)] if ragged else [counts]


def _expect(found: np.ndarray, expected: np.ndarray | int, path: str) -> None:
    if (found != expected).any():
        raise ValueError(f"a record has the wrong number of values for {path!r}")


def _list_kind(tensor: Tensor) -> int:
    if tensor.encoding != "none" or tensor.kind in (pa.string(), pa.binary()):
        return wire.BYTES
    return wire.FLOATS if pa.types.is_floating(tensor.kind) else wire.INTEGERS


def _from_raw(values: pa.Array, tensor: Tensor) -> tuple[pa.Array, np.ndarray]:
    """The numbers within raw arrays, and how many each one has."""
    if tensor.encoding == "zlib":
        inflated = [
            zlib.decompressobj().decompress(v, _MAX_INFLATED_BYTES) for v in values.to_pylist()
        ]
        values = pa.array(inflated, pa.large_binary())
    dtype = np.dtype(tensor.kind.to_pandas_dtype())
    data, offsets = wire.uncut(values)
    if (offsets % dtype.itemsize).any():
        raise ValueError(f"a tensor holds part of a {dtype}")
    return pa.array(data.view(dtype)), np.diff(offsets) // dtype.itemsize


def _to_type(values: pa.Array, kind: pa.DataType) -> pa.Array:
    return values.view(kind) if kind == pa.uint64() else values.cast(kind)
