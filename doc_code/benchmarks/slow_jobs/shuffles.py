"""Mistakes in shuffles and joins."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.csv
import ray

from slow_jobs.common import Batch, Run, job, numbers, pseudonymize, total, with_notes


def keyed(rows: int, keys: int) -> Any:
    table = numbers(rows).append_column("key", [np.arange(rows) % keys])
    return ray.data.from_arrow([table.slice(n * rows // 4, rows // 4) for n in range(4)])


@job("partitions", "num_partitions=4")
def small_group_by(folder: Path) -> Run:
    """A small groupby with the default 200 partitions."""
    rows = keyed(200_000, 5000)
    return lambda cured: total(
        rows.groupby("key", num_partitions=4 if cured else None).sum("id"), "sum(id)"
    )


@job("partitions", "num_partitions=4")
def small_map_groups(folder: Path) -> Run:
    """map_groups with the default 200 partitions."""
    rows = keyed(20_000, 1000)

    def largest(group: Batch) -> Batch:
        return {"id": np.array([group["id"].max()])}

    return lambda cured: total(
        rows.groupby("key", num_partitions=4 if cured else None).map_groups(largest)
    )


@job("partitions", "num_partitions=4")
def small_join(folder: Path) -> Run:
    """A small join with 100 partitions."""
    left, right = keyed(40_000, 40_000), keyed(40_000, 40_000).select_columns(["key"])
    return lambda cured: total(
        left.join(right, "inner", num_partitions=4 if cured else 100, on=("key",))
    )


@job("few-tasks", "num_partitions=8")
def join_into_one_partition(folder: Path) -> Run:
    """A join with one partition, before a costly step."""
    left, right = keyed(20_000, 20_000), keyed(20_000, 20_000).select_columns(["key"])

    def run(cured: bool) -> int:
        joined = left.join(right, "inner", num_partitions=8 if cured else 1, on=("key",))
        return total(joined.map_batches(pseudonymize))

    return run


@job("skew", "a second key")
def one_common_key(folder: Path) -> Run:
    """Most rows of a map_groups have one key."""
    ids = np.arange(14_000)
    table = numbers(len(ids)).append_column("key", [np.where(ids < 1400, ids % 40, -1)])
    rows = ray.data.from_arrow(table.append_column("salt", [ids % 16]))
    return lambda cured: total(
        rows.groupby(["key", "salt"] if cured else "key", num_partitions=8).map_groups(pseudonymize)
    )


@job("unused-columns", "include_columns")
def wide_shuffle(folder: Path) -> Run:
    """Ten unused columns go through random_shuffle."""
    table = with_notes(numbers(100_000), 10)
    for number in range(12):
        pyarrow.csv.write_csv(table, folder / f"{number}.csv")

    def run(cured: bool) -> int:
        only_id = pyarrow.csv.ConvertOptions(include_columns=["id"] if cured else None)
        rows = ray.data.read_csv(str(folder), convert_options=only_id, override_num_blocks=12)
        answer = 0
        for batch in rows.random_shuffle().iter_batches(batch_size=None, batch_format="pyarrow"):
            answer += int(batch["id"].to_numpy().sum())
        return answer

    return run
