"""A materialized dataset keeps its blocks alive, and so does any built on it."""

import gc
import time

import numpy as np
import ray


def store_mb():
    total = ray.cluster_resources()["object_store_memory"]
    return (total - ray.available_resources().get("object_store_memory", 0)) / 1e6


# region Measuring: Ray frees blocks and reports it with a short delay
def wait_for(condition, seconds):
    gc.collect()
    deadline = time.monotonic() + seconds
    while not condition(store_mb()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return store_mb()


others = wait_for(lambda mb: mb < 10, seconds=10)  # blocks of earlier jobs


def report(label, until, seconds=30):
    used = wait_for(lambda mb: until(mb - others), seconds) - others
    print(f"{label:21}{round(used / 50) * 50:3} MB in the store")
    return used


def full(mb):
    return mb > 180


def empty(mb):
    return mb < 20


# endregion
def expand(batch):
    return {"data": np.zeros((50, 1_000_000), np.uint8)}


lazy = ray.data.range(4, override_num_blocks=4).map_batches(expand, batch_size=None)
dataset = lazy.materialize()
at_first = report("materialized:", until=full)

sample = dataset.limit(1)
del dataset
with_sample = report("after del dataset:", until=empty, seconds=0.7)

del sample
at_last = report("after del sample:", until=empty)

# region Checks
assert full(at_first), f"200 MB of blocks took {at_first} MB"
assert full(with_sample), f"the sample held only {with_sample} MB"
assert empty(at_last), f"{at_last} MB were never freed"
# endregion
