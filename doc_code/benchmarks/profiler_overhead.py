"""The same computing job of about 20 s, with and without feedbook.profile, in turns."""

import hashlib
import time
from typing import Any

import ray
from harness import REPEATS, connect, report, scaled, tally, tally_of_range

import feedbook

blocks = scaled(90)


def work(batch: dict[str, Any]) -> dict[str, Any]:
    until = time.process_time() + 0.24
    while time.process_time() < until:
        hashlib.sha256(bytes(100_000)).digest()
    return batch


def job(profiled: bool) -> list[float]:
    dataset = ray.data.range(1000 * blocks, override_num_blocks=blocks).map_batches(
        work, batch_size=None
    )
    began, batches = time.time(), []
    if profiled:
        feedbook.profile(dataset, consume=batches.append)
    else:
        batches.extend(dataset.iter_batches(batch_size=None))
    span = [began, time.time()]
    if tally(batches) != tally_of_range(1000 * blocks):
        raise SystemExit("Rows were lost or doubled.")
    return span


connect()
plain, profiled = zip(*[(job(False), job(True)) for _ in range(min(2, REPEATS))], strict=True)
report("plain", list(plain), 1000 * blocks, {})
report("profiled", list(profiled), 1000 * blocks, {})
