"""Mistakes in jobs that end in a write."""

import tempfile
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
import ray

from slow_jobs.common import Run, job, pseudonymize


def written(rows: Any, folder: Path, **options: Any) -> int:
    rows.write_parquet(target := tempfile.mkdtemp(dir=folder), **options)
    return int(pq.read_table(target)["id"].to_numpy().sum())


@job("small-blocks", "repartition(8)")
def a_file_for_each_block(folder: Path) -> Run:
    """repartition(400) before a write."""
    rows = ray.data.range(40_000, override_num_blocks=4)
    return lambda cured: written(rows.repartition(8 if cured else 400), folder)


@job("few-tasks", "repartition(8)")
def one_compressed_file(folder: Path) -> Run:
    """repartition(1) before a gzip write."""
    rows = ray.data.range(1_200_000, override_num_blocks=8)
    return lambda cured: written(rows.repartition(8 if cured else 1), folder, compression="gzip")


@job("ran-again", "materialize()")
def counted_and_written(folder: Path) -> Run:
    """count() before a write."""

    def run(cured: bool) -> tuple[int, int]:
        rows = ray.data.range(16_000, override_num_blocks=8).map_batches(pseudonymize)
        rows = rows.materialize() if cured else rows
        return rows.count(), written(rows, folder)

    return run
