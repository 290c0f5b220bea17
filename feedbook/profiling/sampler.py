"""Polls the cluster in the background while a job runs."""

import threading
import time
from collections.abc import Callable
from typing import Self

import ray

from feedbook.profiling.measurements import Sample

_INTERVAL_S = 0.1
_SETTLE_S = 0.5
_STORE = "object_store_memory"


class Sampler:
    def __init__(self, busy_operators: Callable[[], frozenset[str]]) -> None:
        self.samples: list[Sample] = []
        self.resources: dict[str, float] = ray.cluster_resources()
        self._busy_operators = busy_operators
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._poll, name="feedbook-sampler", daemon=True)

    def __enter__(self) -> Self:
        # The first sample shows what others hold, so a job that just ended gets time to let go.
        deadline = time.monotonic() + _SETTLE_S
        while self._cpus_are_held() and time.monotonic() < deadline:
            time.sleep(_INTERVAL_S / 2)
        self.began = time.time()
        self._sample()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def _cpus_are_held(self) -> bool:
        return ray.available_resources().get("CPU", 0) < self.resources.get("CPU", 0)

    def _poll(self) -> None:
        # Long runs are sampled less often, which keeps the report small.
        while not self._stop.wait(_INTERVAL_S * 2 ** (len(self.samples) // 1000)):
            self._sample()

    def _sample(self) -> None:
        free, total = ray.available_resources(), ray.cluster_resources()
        used = max(0, total.get(_STORE, 0) - free.get(_STORE, 0))
        self.samples.append(Sample(time.time() - self.began, used, free, self._busy_operators()))
