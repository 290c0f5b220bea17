"""Runs many small operations on storage side by side."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from feedbook.storage.retry import Result

Item = TypeVar("Item")
REMOTE_THREADS = 32  # They mostly wait, so the cores do not limit them.


def local_threads() -> int:
    return min(8, max(2, os.cpu_count() or 1))


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """The results in order. Few calls wait at a time, and an error cancels them."""
    results: list[Result] = []
    waiting: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads, "feedbook-storage")
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > 8 * threads:
                results.append(waiting.popleft().result())
        return results + [future.result() for future in waiting]
    finally:
        pool.shutdown(cancel_futures=True)
