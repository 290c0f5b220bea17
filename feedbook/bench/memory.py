"""Follows the memory of a case's processes and object stores."""

import shutil
import time
from contextlib import suppress

import psutil

from feedbook.processes import session_members

_RELIST_S = 2.0


class MemoryTrace:
    """Private memory, plus the growth of shared memory. Summing RSS would count the store often."""

    def __init__(self, leader: int) -> None:
        self._leader, self._listed = leader, 0.0
        self._processes: set[psutil.Process] = set()
        self._shared_before = _shared()
        self._samples: list[tuple[float, int]] = []

    def sample(self) -> None:
        if time.time() - self._listed > _RELIST_S:
            self._processes, self._listed = session_members(self._leader), time.time()
        total = max(0, _shared() - self._shared_before)
        for process in self._processes:
            with suppress(psutil.Error):
                memory = process.memory_info()
                total += memory.rss - memory.shared
        self._samples.append((time.time(), total))

    def peak(self, spans: list[list[float]], margin_s: float) -> int:
        return max(
            (
                size
                for at, size in self._samples
                for start, stop in spans
                if start <= at <= stop + margin_s
            ),
            default=0,
        )


def _shared() -> int:
    return shutil.disk_usage("/dev/shm").used
