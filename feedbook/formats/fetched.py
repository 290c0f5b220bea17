"""Shows pyarrow a file of which some ranges were fetched beforehand, in few requests."""

import io
from bisect import bisect_right
from collections.abc import Callable, Iterable

import pyarrow as pa

from feedbook.storage import File

# A gap is read rather than skipped if it costs less than one more request.
_LOCAL_GAP_BYTES, _REMOTE_GAP_BYTES = 2**8, 2**18


class Fetched(io.RawIOBase):
    """A read outside ``parts``, which are by offset, goes to ``fetch``."""

    def __init__(
        self, parts: dict[int, pa.Buffer], size: int, fetch: Callable[[int, int], pa.Buffer]
    ) -> None:
        self._parts, self._starts, self._fetch = parts, sorted(parts), fetch
        self._size, self._position = size, 0

    @classmethod
    def of(cls, file: File, ranges: Iterable[tuple[int, int]]) -> "Fetched":
        gap = _LOCAL_GAP_BYTES if file.folder.is_local else _REMOTE_GAP_BYTES
        parts = {start: file.read(start, stop - start) for start, stop in _joined(ranges, gap)}
        return cls(parts, file.size, file.read)

    def at(self, offset: int, length: int) -> pa.Buffer:
        if index := bisect_right(self._starts, offset):
            skip = offset - self._starts[index - 1]
            part = self._parts[self._starts[index - 1]]
            if skip + length <= len(part):
                return part[skip : skip + length]
        # pyarrow reads on past a chunk if its writer is known to have given too small a size.
        return self._fetch(offset, length)

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read_buffer(self, length: int) -> pa.Buffer:
        data = self.at(self._position, length)
        self._position += len(data)
        return data

    def read(self, length: int = -1) -> bytes:
        return self.read_buffer(length).to_pybytes()


def _joined(ranges: Iterable[tuple[int, int]], gap: int) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, stop in sorted(ranges):
        if joined and start <= joined[-1][1] + gap:
            start, earlier_stop = joined.pop()
            stop = max(stop, earlier_stop)
        joined.append((start, stop))
    return joined
