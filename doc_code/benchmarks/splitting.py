"""streaming_split to two consumers, which read everything or stop early."""

import gc
import sys
import time
from itertools import islice

import data
import ray
from harness import connect, measure, tally

limit = {"regular": None, "early_stop": 3}[sys.argv[1]]
files = data.lineitem(1)


@ray.remote(num_cpus=0)
def consume(split: ray.data.DataIterator) -> tuple[int, int]:
    return tally(islice(split.iter_batches(batch_size=4096), limit), "l_orderkey")


def run() -> tuple[int, int]:
    dataset = ray.data.read_parquet(files).select_columns(["l_orderkey", "l_partkey"])
    dataset = dataset.repartition(target_num_rows_per_block=50_000)
    splits = dataset.streaming_split(2, equal=bool(limit))  # Or one consumer might get no block.
    counts, totals = zip(*ray.get([consume.remote(split) for split in splits]), strict=True)
    return sum(counts), sum(totals)


def answer(found: tuple[int, int]) -> tuple[int, ...]:
    """The case also fails if the store is not empty soon afterwards."""
    store, deadline = "object_store_memory", time.monotonic() + 30
    while (held := ray.cluster_resources()[store] - ray.available_resources()[store]) > 1e5:
        if time.monotonic() > deadline:
            sys.exit(f"The store still holds {held:,.0f} bytes.")
        gc.collect()
        time.sleep(0.2)
    return found[:1] if limit else found


connect()
expected = (2 * limit * 4096,) if limit else data.order_keys(files)
measure("Ray Data", run, expected, expected[0], answer=answer)
