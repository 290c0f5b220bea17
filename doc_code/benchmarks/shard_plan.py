"""Take a build's driver through a split of the given bytes, without data and without Ray.

The driver is the real one. Its tasks are counted and not run, and it is told the sizes that they
would report for even keys. The counts must agree with `shards.plan`.
"""

import pickle
import resource
import sys
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from harness import measure, scaled

from feedbook import shards
from feedbook.shards.manifest import Manifest, Shard
from feedbook.shards.parts import SpooledParts
from feedbook.shards.passes import Passes
from feedbook.shards.sorting import SplitSorter
from feedbook.shards.steps import Run, Steps
from feedbook.shards.workers import DEFAULT_BUFFER_BYTES, RayTasks
from feedbook.storage import Folder

BLOCK_BYTES, PARTS_IN_A_BLOCK, BLOCK_ROWS = 2**27, 16, 2**15  # Ray's block size, and rows of 4 KiB.
SCHEMA = pa.schema({"id": pa.int64(), "text": pa.string()})
blocks = scaled(float(sys.argv[1]) / BLOCK_BYTES)
size, rows = blocks * BLOCK_BYTES, blocks * BLOCK_ROWS
plan = shards.plan(size, rows)


class Counting:
    """Stands in for a cluster."""

    def __init__(self, fanout: int) -> None:
        self.fanout, self.tasks, self.requests, self.largest_call = fanout, 0, 0, 0

    def count(self) -> int:
        return 1

    def run(self, verb: str, calls: Iterable[Any], total: int) -> Iterator[tuple[int, Any]]:
        piece_rows, spare_rows = divmod(rows, total * self.fanout)
        even = np.full(self.fanout, piece_rows)
        for number, call in enumerate(calls):
            self.tasks += 1
            if number % 100 == 0:
                self.largest_call = max(self.largest_call, len(pickle.dumps(call)))
            if verb == "writing shards":
                yield number, self._shard(*call.args[:2])
                continue
            is_first_pass = verb == "sorting"
            self.requests += 0 if is_first_pass else 2 * len(call.args[0].runs)
            spare = min(self.fanout, spare_rows)
            spare_rows -= spare
            counts = even + (np.arange(self.fanout) < spare) if spare else even
            yield number, Run(counts, size // total if is_first_pass else 0)

    def _shard(self, name: str, buckets: list[Any]) -> Shard:
        self.requests += sum(2 * len(pieces.runs) for pieces, _, _ in buckets)
        taken = sum(take for _, _, take in buckets)
        return Shard(name, taken, 2**30, 2**32 - 1, [taken], [], [uuid.uuid4().hex])


def peak_mb() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000


def drive() -> list[int]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Folder.at(scratch, None, None)
        parts = SpooledParts(folder)
        for _ in range(blocks):
            parts.add(uuid.uuid4().hex, PARTS_IN_A_BLOCK, BLOCK_ROWS, BLOCK_BYTES, SCHEMA)
        manifest = Manifest("web", "1.0.0", "parquet", "id", True, SCHEMA, None, {}, {})
        steps = Steps(manifest, {}, "id", "train", folder)
        split = SplitSorter(steps, parts, passes, folder / "work", cluster).build(None)
        replace(manifest, splits={"train": split}).write(folder)
    return [cluster.tasks, len(split.shards), sum(split.lengths)]


def notes() -> dict[str, Any]:
    if abs(cluster.requests / plan.requests - 1) > 0.05:
        sys.exit(f"The tasks would make {cluster.requests} reads, not {plan.requests}.")
    return {"driver_mb": peak_mb() - before_mb, "task_kb": round(cluster.largest_call / 1000)}


passes = Passes.for_size(size + 32 * rows, RayTasks.largest_bucket(DEFAULT_BUFFER_BYTES))
cluster, before_mb = Counting(passes.fanout), peak_mb()
measure("driver", drive, [plan.tasks, plan.shards, rows], plan.tasks, repeats=1, notes=notes)
