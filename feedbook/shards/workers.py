"""Runs the steps of a build, in threads or as Ray tasks."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import islice
from typing import Any, Protocol

from feedbook.formats.errors import ShardError
from feedbook.shards.progress import Progress
from feedbook.storage.retry import Result, StorageError

DEFAULT_BUFFER_BYTES, SMALLEST_BUFFER_BYTES = 2**30, 2**20
_COPIES_IN_A_TASK = 4  # It loads, joins, sorts and encodes a bucket.
_COPIES_IN_A_THREAD = 10  # Threads share one bound, so theirs leaves room for unequal buckets.
_CALLS_AHEAD = 1024  # Enough waiting tasks for Ray's autoscaler to add nodes.


class Workers(Protocol):
    def count(self) -> int: ...

    def run(
        self, verb: str, calls: Iterable[Callable[[], Result]], total: int
    ) -> Iterator[tuple[int, Result]]:
        """Each call's number and result, in any order. Calls are taken as there is room for them.

        After an error, no call is still running.
        """


class Threads:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    @staticmethod
    def count() -> int:
        return min(8, os.cpu_count() or 1)

    @classmethod
    def largest_bucket(cls, buffer_bytes: int) -> int:
        return buffer_bytes // (cls.count() * _COPIES_IN_A_THREAD)

    def run(
        self, verb: str, calls: Iterable[Callable[[], Result]], total: int
    ) -> Iterator[tuple[int, Result]]:
        threads = ThreadPoolExecutor(self.count())
        futures = map(threads.submit, calls)
        try:
            waiting = deque(islice(futures, _CALLS_AHEAD))
            for done in range(total):
                while wait([waiting[0]], timeout=1).not_done:
                    self._progress.show(f"{verb}, {done} of {total} done")
                yield done, waiting.popleft().result()
                waiting.extend(islice(futures, 1))
                self._progress.show(f"{verb}, {done + 1} of {total} done")
        finally:
            threads.shutdown(cancel_futures=True)


class RayTasks:
    """Ray runs a task again if its worker dies. Every step can be repeated."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    @staticmethod
    def count() -> int:
        import ray

        return max(1, int(ray.cluster_resources().get("CPU", 1)))

    @staticmethod
    def largest_bucket(buffer_bytes: int) -> int:
        return buffer_bytes // _COPIES_IN_A_TASK

    def run(
        self, verb: str, calls: Iterable[Callable[[], Result]], total: int
    ) -> Iterator[tuple[int, Result]]:
        import ray

        task = ray.remote(max_retries=10)(_call)
        refs = ((task.remote(call), number) for number, call in enumerate(calls))
        running: dict[Any, int] = {}
        done = 0
        try:
            with raising_causes():
                running.update(islice(refs, _CALLS_AHEAD + 2 * self.count()))
                while running:
                    ray.wait(list(running), timeout=1)
                    ready, _ = ray.wait(list(running), num_returns=len(running), timeout=0)
                    yield from zip(map(running.pop, ready), ray.get(ready), strict=True)
                    running.update(islice(refs, len(ready)))
                    done += len(ready)
                    self._progress.show(f"{verb}, {done} of {total} done")
        finally:
            for ref in running:
                ray.cancel(ref)
            ray.wait(list(running), num_returns=len(running) or 1, timeout=5)


@contextmanager
def raising_causes() -> Iterator[None]:
    """Raise our own errors from tasks as themselves, without Ray's traceback in the message."""
    try:
        yield
    except Exception as error:
        cause: Any = error
        while cause is not None:
            if type(cause) in (ShardError, StorageError):
                raise cause from None
            cause = getattr(cause, "cause", None) or cause.__cause__
        raise


def _call(call: Callable[[], Result]) -> Result:
    return call()
