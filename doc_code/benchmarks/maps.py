"""map, flat_map, or map_batches in one format on tasks or actors."""

import sys
from typing import Any

import data
import pyarrow as pa
import pyarrow.compute as pc
import ray
from harness import blocks_of, connect, in_memory, measure, tally

operation, batch_format, compute = [*sys.argv[1:], None, None][:3]
files = data.lineitem(0.1 if operation == "map_batches" else 0.03)
rows, total = data.order_keys(files)


def add_one(batch: Any) -> Any:
    if isinstance(batch, pa.Table):
        return batch.append_column("id", pc.add(batch["l_orderkey"], 1))
    batch["id"] = batch["l_orderkey"] + 1
    return batch


class AddOne:
    def __call__(self, batch: Any) -> Any:
        return add_one(batch)


def run() -> tuple[int, int]:
    dataset = source
    if operation == "map":
        dataset = dataset.map(add_one)
    elif operation == "flat_map":
        dataset = dataset.flat_map(lambda row: [add_one(row), {**row, "id": 0}])
    elif compute == "tasks":
        dataset = dataset.map_batches(add_one, batch_size=4096, batch_format=batch_format)
    else:
        pool = {"compute": ray.data.ActorPoolStrategy(size=2), "num_cpus": 0.5}
        dataset = dataset.map_batches(AddOne, batch_size=4096, batch_format=batch_format, **pool)
    return tally(blocks_of(dataset))


connect()
source = ray.data.read_parquet(files).select_columns(["l_orderkey", "l_partkey", "l_comment"])
source = in_memory(source)
measure("Ray Data", run, (rows * (2 if operation == "flat_map" else 1), total + rows), rows)
