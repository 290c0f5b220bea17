"""One shuffled epoch through each named loader, each in a process of its own and treated alike."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from importlib import metadata
from typing import Any

import data
import loader_peers
import numpy as np
from harness import REPEATS, measure_fastest, scaled, tally
from loader_workloads import WORKLOADS, Batch, checksum, to_numpy

PACKAGES = {"ray_data": "ray", "dataloader": "torch"}


def compare(source: str, size: str, name: str) -> None:
    kind, _, encoding = source.partition("+")
    workload, rows = WORKLOADS[kind], scaled(int(size))
    files = data.parquet_of(workload.make, rows, workload.group_rows, encoding != "plain")
    tables = (rows for file in files for rows in data.pq.read_table(file).to_batches(1024))
    expected = checksum(loader_peers.transformed(kind, to_numpy(data.pa.table(t))) for t in tables)
    tempfile.tempdir = tempfile.mkdtemp()
    epoch, settings = getattr(loader_peers, name)(kind, files)
    os.sync()  # Every loader starts alike: its conversion is on disk, and in the page cache.
    firsts, mixes = [], []

    def watched(**setting: Any) -> Iterator[Batch]:
        began = time.perf_counter()
        batches: Iterable[Batch] = epoch(**setting)
        for step, batch in enumerate(batches):
            if step == 0:
                firsts.append(time.perf_counter() - began)
                mixes.clear()
            if step % 16 == 0:
                mixes.append(len(np.unique(np.asarray(batch["id"]) // workload.group_rows)))
            yield batch

    def notes() -> dict[str, Any]:
        return {
            "first_batch_s": round(statistics.median(firsts[-REPEATS:]), 2),
            "mix": round(statistics.mean(mixes)),
            "version": metadata.version(PACKAGES.get(name, name.partition("_")[0])),
        }

    measure_fastest(
        name.replace("_", " "), watched, settings, checksum, expected, rows, tally, notes
    )
    shutil.rmtree(tempfile.tempdir)


if __name__ == "__main__":  # Grain's workers import this file.
    source, size, *names = sys.argv[1:]
    if len(names) == 1:
        compare(source, size, *names)
    for name in names if len(names) > 1 else ():
        subprocess.run([sys.executable, __file__, source, size, name], check=True)
