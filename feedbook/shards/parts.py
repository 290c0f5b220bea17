"""A build's input as a sequence of small parts, of which the driver keeps only a few numbers."""

from abc import ABC, abstractmethod
from array import array
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from feedbook.shards.passes import POSITION_BYTES
from feedbook.shards.pieces import read_pieces
from feedbook.storage import Folder

Load = Callable[[], list[pa.Table]]
_NAME_BYTES = 16


@dataclass(frozen=True)
class Part:
    load: Callable[[], pa.Table]
    rows: int
    bytes: int
    schema: pa.Schema


class Parts(ABC):
    """Parts are counted in bundles, within which they are of about one size."""

    def __init__(self) -> None:
        self.rows = 0
        self.schemas: dict[int, pa.Schema] = {}  # By identity, as hashing one is slow.
        self._starts, self._sizes = array("q", [0]), array("q", [0])  # Running totals.

    @property
    def size(self) -> int:
        """The bytes that they take while they are sorted."""
        return self._sizes[-1]

    def cuts(self, count: int) -> np.ndarray:
        """The parts at which ``count`` shares of equal size begin, or fewer, and then the end.

        Neighbouring parts may share a page of the input, so they go to the same share.
        """
        places = np.interp(np.linspace(0, self.size, count + 1), self._sizes, self._starts)
        return np.unique(places.round().astype(np.int64))

    def sizes_between(self, cuts: np.ndarray) -> np.ndarray:
        return np.diff(np.interp(cuts, self._starts, self._sizes))

    @abstractmethod
    def loads(self, start: int, stop: int) -> list[Load]:
        """Calls that any worker can make, and that together give these parts."""

    def _count(self, parts: int, rows: int, size: int, schema: pa.Schema) -> None:
        self.rows += rows
        self.schemas[id(schema)] = schema
        self._starts.append(self._starts[-1] + parts)
        self._sizes.append(self.size + size + POSITION_BYTES * rows)


class ListedParts(Parts):
    """Those of a table or of files."""

    def __init__(self, parts: list[Part]) -> None:
        super().__init__()
        self._parts = parts
        for part in parts:
            self._count(1, part.rows, part.bytes, part.schema)

    def loads(self, start: int, stop: int) -> list[Load]:
        return [lambda: [part.load() for part in self._parts[start:stop]]]


class SpooledParts(Parts):
    """Those of a Ray dataset. Each of its blocks is a working file, with a piece for each part."""

    def __init__(self, folder: Folder) -> None:
        super().__init__()
        self._folder, self._names = folder, bytearray()

    def add(self, name: str, parts: int, rows: int, size: int, schema: pa.Schema) -> None:
        self._names += bytes.fromhex(name)
        self._count(parts, rows, size, schema)

    def loads(self, start: int, stop: int) -> list[Load]:
        found: list[Load] = []
        block = bisect_right(self._starts, start) - 1
        while (first := self._starts[block]) < stop:
            name = self._names[block * _NAME_BYTES : (block + 1) * _NAME_BYTES].hex()
            pieces = max(start, first) - first, min(stop, self._starts[block + 1]) - first
            found.append(partial(read_pieces, self._folder, name, *pieces))
            block += 1
        return found
