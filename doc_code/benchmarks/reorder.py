"""Sort or shuffle every row. A second argument names what chaos kills."""

import sys

import chaos
import data
import numpy as np
import ray
from harness import blocks_of, connect, measure
from ray.data.context import ShuffleStrategy

operation, victim = [*sys.argv[1:], None][:2]
files = data.lineitem(0.1)


def run() -> tuple[int, int, bool]:
    dataset = ray.data.read_parquet(files).select_columns(["l_orderkey", "l_partkey", "l_comment"])
    dataset = dataset.sort("l_partkey") if operation == "sort" else dataset.random_shuffle(seed=0)
    blocks = [block for block in blocks_of(dataset) if len(block)]
    keys, parts = (
        np.concatenate([b[name] for b in blocks]) for name in ("l_orderkey", "l_partkey")
    )
    if operation == "sort":
        return len(keys), int(keys.sum()), bool((np.diff(parts) >= 0).all())
    return len(keys), int(keys.sum()), bool(0.45 < (np.diff(keys) < 0).mean() < 0.55)


connect()
expected = (*data.order_keys(files), True)
if victim == "node":
    # The default sort can hang here: its reducers keep every CPU while they wait for lost pieces.
    ray.data.DataContext.get_current().shuffle_strategy = ShuffleStrategy.SORT_SHUFFLE_PULL_BASED
if victim:
    witness = chaos.ambush("reduce", victim)
    measure("Ray Data", run, expected, expected[0], repeats=1, notes=lambda: chaos.proof(witness))
else:
    measure("Ray Data", run, expected, expected[0])
