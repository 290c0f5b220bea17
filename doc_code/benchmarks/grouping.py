"""Aggregate or map_groups, with few or many groups, under one shuffle strategy."""

import sys

import data
import pyarrow as pa
import ray
from harness import connect, in_memory, measure
from ray.data.context import ShuffleStrategy

operation, groups, strategy = sys.argv[1:]
key = {"few": "l_shipmode", "many": "l_suppkey"}[groups]
files = data.lineitem(0.1)


def total(group: pa.Table) -> pa.Table:
    return group.group_by(key).aggregate([("l_orderkey", "sum")]).select([key, "l_orderkey_sum"])


def run() -> list[tuple]:
    grouped = source.groupby(key, num_partitions=4)
    if operation == "aggregate":
        result = grouped.sum("l_orderkey")
    else:
        result = grouped.map_groups(total, batch_format="pyarrow")
    return sorted(tuple(row.values()) for row in result.take_all())


connect()
ray.data.DataContext.get_current().shuffle_strategy = ShuffleStrategy(strategy)
source = in_memory(ray.data.read_parquet(files).select_columns([key, "l_orderkey"]))
expected = data.sql(f"select {key}, sum(l_orderkey) from t group by 1 order by 1", files)
measure(
    "Ray Data",
    run,
    expected,
    data.order_keys(files)[0],
    repeats=1,
    notes=lambda: {"groups": len(expected)},
)
