"""Runs the steps of a build, in threads or as Ray tasks."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

from feedbook.formats.errors import ShardError
from feedbook.shards.progress import Progress
from feedbook.storage.retry import Result, StorageError


class Threads:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def count(self) -> int:
        return min(8, os.cpu_count() or 1)

    def run(self, verb: str, calls: Sequence[Callable[[], Result]]) -> list[Result]:
        """The result of each call. After an error, no call is still running."""
        with ThreadPoolExecutor(self.count()) as threads:
            futures = [threads.submit(call) for call in calls]
            try:
                for done, future in enumerate(futures):
                    while wait([future], timeout=1).not_done:
                        self._progress.show(f"{verb}, {done} of {len(calls)} done")
                    future.result()
                    self._progress.show(f"{verb}, {done + 1} of {len(calls)} done")
            finally:
                threads.shutdown(cancel_futures=True)
        return [future.result() for future in futures]


class RayTasks(Threads):
    """Ray runs a task again if its worker dies. Every step can be repeated."""

    def count(self) -> int:
        import ray

        return max(1, int(ray.cluster_resources().get("CPU", 1)))

    def run(self, verb: str, calls: Sequence[Callable[[], Result]]) -> list[Result]:
        import ray

        task = ray.remote(max_retries=10)(_call)
        running = refs = [task.remote(call) for call in calls]
        results: dict[Any, Result] = {}
        try:
            with raising_causes():
                while running:
                    done, running = ray.wait(running, timeout=1)
                    results.update(zip(done, ray.get(done), strict=True))
                    self._progress.show(f"{verb}, {len(results)} of {len(calls)} done")
        finally:
            for ref in running:
                ray.cancel(ref)
            ray.wait(running, num_returns=len(running) or 1, timeout=5)
        return [results[ref] for ref in refs]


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
