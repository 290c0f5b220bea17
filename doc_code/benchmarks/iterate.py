"""Batches of 1,024 rows in one format, from a dataset that is already in the store."""

import sys

import data
import ray
from harness import connect, measure, scaled, tally, tally_of_range

kind, rows = sys.argv[1], scaled(1_000_000)
connect()
table = data.records(0, rows).select(["id", "label"])
dataset = ray.data.from_arrow([table[start : start + 100_000] for start in range(0, rows, 100_000)])


def run() -> tuple[int, int]:
    if kind == "torch":
        return tally(dataset.iter_torch_batches(batch_size=1024, device="cpu"))
    if kind == "tf":
        return tally(features for features, _ in dataset.to_tf(["id"], "label", batch_size=1024))
    return tally(dataset.iter_batches(batch_size=1024, batch_format=kind))


measure("Ray Data", run, tally_of_range(rows), rows)
