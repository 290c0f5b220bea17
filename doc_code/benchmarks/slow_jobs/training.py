"""Mistakes in feeding a training loop."""

from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import ray
from ray.data.datatype import DataType
from ray.data.expressions import col

import feedbook
from slow_jobs.common import Batch, Run, job, numbers, parquet_files, pseudonymize, total


@job("ran-again", "materialize()")
def lazy_epochs(folder: Path) -> Run:
    """Preprocessing repeated in each of four epochs."""

    def run(cured: bool) -> list[int]:
        rows = ray.data.range(8000, override_num_blocks=8).map_batches(pseudonymize)
        rows = rows.materialize() if cured else rows
        return [total(rows) for _ in range(4)]

    return run


@job("per-row", "iter_batches")
def loop_over_rows(folder: Path) -> Run:
    """A loop over iter_rows."""
    rows = ray.data.range(6_000_000, override_num_blocks=8)

    def run(cured: bool) -> int:
        items = rows.iter_batches(batch_size=4096) if cured else rows.iter_rows()
        return sum(int(item["id"].sum()) if cured else item["id"] for item in items)

    return run


@job("small-batches", "batch_size=1024")
def loop_over_tiny_batches(folder: Path) -> Run:
    """A loop over batches of 4 rows."""
    rows = ray.data.range(40_000, override_num_blocks=4)
    return lambda cured: sum(
        int(batch["id"].sum()) for batch in rows.iter_batches(batch_size=1024 if cured else 4)
    )


@job("conversion", "a cast to float64")
def decimal_features(folder: Path) -> Run:
    """Decimal features in the loop's batches."""
    values = pa.array([Decimal(n) / 4 for n in range(100)]).take(np.arange(500_000) % 100)
    rows = ray.data.from_arrow([pa.table({"x": values})] * 8)

    def run(cured: bool) -> int:
        features = rows.with_column("x", col("x").cast(DataType.float64())) if cured else rows
        return sum(batch["x"].size for batch in features.iter_batches(batch_size=8192))

    return run


@job("per-row", "map_batches")
def map_behind_a_split(folder: Path) -> Run:
    """Arithmetic in map, behind streaming_split."""

    def scale(values: Batch) -> Batch:
        return {"id": values["id"] * 3}

    @ray.remote(num_cpus=0)
    def train(shard: Any) -> int:
        return total(shard)

    def run(cured: bool) -> int:
        rows = ray.data.range(1_200_000, override_num_blocks=16)
        rows = rows.map_batches(scale, batch_size=4096) if cured else rows.map(scale)
        return sum(ray.get([train.remote(shard) for shard in rows.streaming_split(2)]))

    return run


@job("consumer", "moved to map_batches")
def preprocessing_in_the_step(folder: Path) -> Run:
    """Preprocessing inside the training step."""

    def run(cured: bool) -> int:
        rows, answer = ray.data.range(12_000, override_num_blocks=8), 0
        for batch in (rows.map_batches(pseudonymize) if cured else rows).iter_batches():
            answer += int((batch if cured else pseudonymize(batch))["id"].sum())
        return answer

    return run


@job("few-tasks", 'executor="processes"')
def python_transform(folder: Path) -> Run:
    """A Loader's transform in pure Python, on threads."""
    path = parquet_files(folder, 2, numbers(6400))

    def digit_sums(batch: Batch, rng: Any) -> list[int]:
        return [sum(int(d) for d in str(3 ** (4000 + n % 9))) for n in batch["id"].tolist()]

    def run(cured: bool) -> int:
        options = {"transform": digit_sums, "executor": "processes" if cured else "threads"}
        return sum(map(sum, feedbook.Loader(path, global_batch_size=128, seed=0, **options)))

    return run
