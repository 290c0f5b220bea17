"""Turns Arrow columns into NumPy arrays and Torch tensors without changing a value."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from feedbook.formats.columns import conform, is_list, undecorated


@dataclass(frozen=True)
class Column:
    """Values with one row on the first axis, and which of them are null, if any."""

    values: np.ndarray
    nulls: np.ndarray | None = None

    @classmethod
    def of(cls, array: pa.Array, as_lists: bool = False) -> "Column":
        """With ``as_lists``, ragged rows are Python lists even if they hold no null."""
        array = conform(array, undecorated(array.type))
        if pa.types.is_fixed_size_list(array.type):
            size = array.type.list_size
            inner = cls.of(array.values.slice(array.offset * size, len(array) * size), as_lists)
            values = inner.values.reshape(len(array), size, *inner.values.shape[1:])
            if inner.nulls is None and not array.null_count:
                return cls(values)
            nulls = np.zeros(values.shape, bool) if inner.nulls is None else inner.nulls
            nulls = nulls.reshape(values.shape).copy()
            nulls[_nulls(array)] = True
            return cls(values, nulls)
        if _is_number(array.type) and array.null_count:
            zero = pa.array([0], pa.int8()).cast(array.type)[0]
            return cls(array.fill_null(zero).to_numpy(zero_copy_only=False), _nulls(array))
        if pa.types.is_integer(array.type) or pa.types.is_floating(array.type):
            return cls(np.from_dlpack(array))  # to_numpy would import pandas, which is slow.
        if array.type.num_fields and (as_lists or not is_whole_list(array)):
            return cls(np.fromiter(array.to_pylist(), object, len(array)))
        return cls(array.to_numpy(zero_copy_only=False))

    def take(self, rows: np.ndarray) -> "Column":
        values = empty((len(rows), *self.values.shape[1:]), self.values.dtype)
        self.values.take(rows, axis=0, out=values, mode="clip")  # Other modes copy twice.
        return Column(values, None if self.nulls is None else self.nulls[rows])

    def at(self, step: int) -> np.ndarray:
        """Numbers among which there is a null become objects, so that it can be None."""
        if self.nulls is None or not self.nulls[step].any():
            return self.values[step]
        values = self.values[step].astype(object)
        values[self.nulls[step]] = None
        return values


Columns = dict[str, Column]


def to_columns(table: pa.Table) -> Columns:
    def whole(chunks: pa.ChunkedArray) -> pa.Array:
        return chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()

    return {name: Column.of(whole(table[name])) for name in table.column_names}


def as_indices(rows: np.ndarray) -> pa.Array:
    """``pyarrow.array`` would import pandas, which is slow."""
    buffer = pa.py_buffer(np.ascontiguousarray(rows, np.int64))
    return pa.Array.from_buffers(pa.int64(), len(rows), [None, buffer])


def to_tensors(batch: Any, template: Columns, device: Any) -> Any:
    """Arrays of numbers become tensors. Text, times and ragged lists stay as they are."""
    import torch

    def convert(name: Any, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: convert(key, item) for key, item in value.items()}
        if isinstance(value, tuple):
            return tuple(convert(None, item) for item in value)
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            value = torch.from_numpy(np.require(value, requirements=["C", "W"]))
        elif isinstance(value, np.ndarray) and name in template:
            has_numbers = template[name].values.dtype.kind in "biuf"
            if has_numbers and any(item is None for item in value.flat):
                raise ValueError(
                    f"A tensor cannot hold the nulls in {name!r}. Fill them in a transform."
                )
        return value.to(device) if isinstance(value, torch.Tensor) else value

    return convert(None, batch)


def empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Arrow's pool reuses the memory of freed groups, where NumPy would fault in new pages."""
    if dtype.hasobject:
        return np.empty(shape, dtype)
    return np.ndarray(shape, dtype, pa.allocate_buffer(math.prod(shape) * dtype.itemsize))


def _nulls(array: pa.Array) -> np.ndarray:
    return array.is_null().to_numpy(zero_copy_only=False)


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_()


def is_whole_list(array: pa.Array) -> bool:
    """Whether these are lists with no null inside, which NumPy would turn into floats."""
    if not is_list(array.type):
        return False
    inner = array.flatten()
    return not inner.null_count and (not inner.type.num_fields or is_whole_list(inner))
