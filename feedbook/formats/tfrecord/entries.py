"""Finds the named lists of values within many serialized ``tf.train.Example`` messages."""

from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from feedbook.formats.tfrecord import wire

_KINDS = {wire.BYTES: "bytes", wire.FLOATS: "floats", wire.INTEGERS: "integers"}


class Entries:
    """Raises `wire.Unusual` for records that need `normalized` first."""

    def __init__(self, data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> None:
        self.count, self._data, self._starts = len(starts), data, starts
        inside = wire.open_only(data, starts, stops, wire.FIELD_1)
        self._rows, at, self._stops = wire.open_repeated(data, inside, stops)
        self._names, self._features = wire.open_fields(data, at, self._stops, wire.FIELD_1)
        self._name_sizes = self._features - self._names

    def values(self, name: str, kind: int) -> tuple[pa.Array, np.ndarray]:
        """All the values under a name, and how many each row has."""
        data = self._data
        found = np.flatnonzero(self._name_sizes == len(name.encode()))
        places = self._names[found]
        for index, byte in enumerate(name.encode()):
            if not (same := data[places + index] == byte).all():
                found, places = found[same], places[same]
        rows = self._rows[found]
        if np.bincount(rows, minlength=1).max() > 1:
            raise wire.Unusual
        at, stops = self._starts.copy(), self._starts.copy()  # A missing entry is an empty range.
        at[rows], stops[rows] = self._features[found], self._stops[found]
        at = wire.open_only(data, at, stops, wire.FIELD_2)
        inside = wire.open_only(data, at, stops, None)
        if (data[at[at < stops]] != kind).any():
            raise wire.Unusual(f"{name!r} does not hold {_KINDS[kind]}")
        if kind == wire.BYTES:
            rows, starts, stops = wire.open_repeated(data, inside, stops)
            order = np.argsort(starts, kind="stable")
            counts = np.bincount(rows, minlength=self.count)
            return wire.gather(data, starts[order], stops[order]), counts
        packed = wire.gather(data, wire.open_only(data, inside, stops, wire.FIELD_1), stops)
        content, offsets = wire.uncut(packed)
        if kind == wire.INTEGERS:
            values, counts = wire.unpack_varints(content, offsets)
            return pa.array(values.view(np.int64)), counts
        if (offsets % 4).any():
            raise ValueError(f"{name!r} holds part of a float")
        return pa.array(content.view("<f4")), np.diff(offsets) // 4


def normalized(records: pa.Array) -> Entries:
    """Let protobuf rewrite each record. This is slow, and takes any valid layout."""
    from google.protobuf.message import DecodeError

    rewritten = []
    for record in records.to_pylist():
        try:
            example = _example_class().FromString(record)
        except DecodeError:
            raise ValueError("a record is not a tf.train.Example") from None
        example.DiscardUnknownFields()
        latest = {entry.key: entry for entry in example.features.entry}.values()
        entries = [{"key": entry.key, "value": entry.value} for entry in latest]
        rewritten.append(_example_class()(features={"entry": entries}).SerializeToString())
    data, offsets = wire.uncut(pa.array(rewritten, pa.large_binary()))
    return Entries(data, offsets[:-1], offsets[1:])


@cache
def _example_class() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    field: Any = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto2")
    feature = file.message_type.add(name="Feature", oneof_decl=[{"name": "kind"}])
    for number, kind in enumerate([field.TYPE_BYTES, field.TYPE_FLOAT, field.TYPE_INT64], 1):
        values = file.message_type.add(name=f"List{number}").field.add(name="value", number=1)
        values.type, values.label = kind, field.LABEL_REPEATED
        values.options.packed = kind != field.TYPE_BYTES
        feature.field.add(
            name=f"list{number}", number=number, type_name=f"List{number}", oneof_index=0
        )
    entry = file.message_type.add(name="Entry")
    entry.field.add(name="key", number=1, type=field.TYPE_BYTES)
    entry.field.add(name="value", number=2, type_name="Feature")
    entries = file.message_type.add(name="Features")
    entries.field.add(name="entry", number=1, type_name="Entry", label=field.LABEL_REPEATED)
    file.message_type.add(name="Example").field.add(name="features", number=1, type_name="Features")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Example"))
