"""A run of rows in memory, shuffled, in about the space that its file's sizes promise.

Numbers are NumPy arrays. Text, structs and ragged lists stay in Arrow until a batch needs them,
because as Python objects they can take twenty times as much.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from feedbook.formats.columns import is_list
from feedbook.formats.errors import blaming
from feedbook.formats.interface import DataFile
from feedbook.formats.scratch import Scratch
from feedbook.loader.arrays import Column, Columns, as_indices, empty, is_whole_list
from feedbook.loader.source import Source


class Part(NamedTuple):
    """Some of a run's values of one column, in their shuffled order."""

    array: pa.Array  # Its text may still be a dictionary.
    places: np.ndarray | None  # Where they stand in the run. None if they are all of it.
    has_inner_nulls: bool

    def pick(self, places: slice | np.ndarray) -> tuple[pa.Array, slice | np.ndarray]:
        """Its values at any of these places, and which of the places those are."""
        if self.places is None and isinstance(places, slice):
            return self.array[places], slice(None)
        wanted = np.arange(places.start, places.stop) if isinstance(places, slice) else places
        if self.places is None:
            return self.array.take(as_indices(wanted)), slice(None)
        found = np.searchsorted(self.places, wanted).clip(max=len(self.places) - 1)
        is_here = self.places[found] == wanted
        return self.array.take(as_indices(found[is_here])), is_here


class Held(NamedTuple):
    numbers: Columns
    others: dict[str, list[Part]]


class Loading:
    """Reads runs for one pass over a source."""

    def __init__(self, source: Source, template: Columns, read_bytes: int) -> None:
        self._source, self._template, self._read_bytes = source, template, read_bytes
        self._scratch = Scratch()

    def load(self, file: DataFile, start: int, size: int, shuffled: np.ndarray) -> Held:
        """The rows are shuffled now, while they are still in the processor's cache."""
        held, places = Held({}, {}), None
        for first, name, array in self._read(file, start, len(shuffled), size):
            with blaming(file.path):
                if len(array) == len(shuffled):
                    self._hold_whole(held, name, array, shuffled)
                    continue
                if places is None:
                    places = np.empty(len(shuffled), np.min_scalar_type(len(shuffled)))
                    places[shuffled] = np.arange(len(shuffled))
                self._hold_part(held, name, array, places[first : first + len(array)], len(places))
        return held

    def _read(
        self, file: DataFile, start: int, rows: int, size: int
    ) -> Iterator[tuple[int, str, pa.Array]]:
        """A run that is a large share of the buffer is read in parts, as reading makes copies."""
        step = rows if size <= 2 * self._read_bytes else max(1, rows * self._read_bytes // size)
        for skip in range(0, rows, step):
            stop = start + min(rows, skip + step)
            table = file.read_rows(start + skip, stop, self._source.schema.names, self._scratch)
            for name, column in zip(table.column_names, table.columns, strict=True):
                first, is_small = skip, column.nbytes <= 2 * self._read_bytes
                chunks = (
                    [column.combine_chunks()]
                    if is_small and column.num_chunks > 1
                    else column.chunks
                )
                for array in filter(len, chunks):
                    yield first, name, array
                    first += len(array)

    def _hold_whole(self, held: Held, name: str, array: pa.Array, shuffled: np.ndarray) -> None:
        if self._template[name].values.dtype.hasobject:
            held.others[name] = [self._part(name, array, shuffled, None)]
        else:
            held.numbers[name] = Column.of(self._source.conform(array, name)).take(shuffled)

    def _hold_part(
        self, held: Held, name: str, array: pa.Array, places: np.ndarray, rows: int
    ) -> None:
        like = self._template[name].values
        if like.dtype.hasobject:
            rising = np.argsort(places)
            held.others.setdefault(name, []).append(self._part(name, array, rising, places[rising]))
            return
        part = Column.of(self._source.conform(array, name))
        whole = held.numbers.get(name) or Column(empty((rows, *like.shape[1:]), like.dtype))
        whole.values[places] = part.values
        if part.nulls is not None:
            nulls = np.zeros(whole.values.shape, bool) if whole.nulls is None else whole.nulls
            nulls[places] = part.nulls
            whole = Column(whole.values, nulls)
        held.numbers[name] = whole

    def _part(
        self, name: str, array: pa.Array, rows: np.ndarray, places: np.ndarray | None
    ) -> Part:
        if "dictionary" not in str(array.type):
            array = self._source.conform(array, name)
        has_inner_nulls = is_list(array.type) and not is_whole_list(array)
        return Part(array.take(as_indices(rows)), places, has_inner_nulls)
