"""A materialized dataset keeps its blocks alive, and so does any dataset built on it."""

import gc
import time

import numpy as np
import ray

ray.init(address="local", num_cpus=2, object_store_memory=500e6, include_dashboard=False)


def store_mb():
    gc.collect()
    time.sleep(2)  # Ray frees and reports with a short delay
    used = 500e6 - ray.available_resources()["object_store_memory"]
    return round(used / 50e6) * 50


def expand(batch):
    return {"data": np.zeros((50, 1_000_000), np.uint8)}


lazy = ray.data.range(4, override_num_blocks=4).map_batches(expand, batch_size=None)
dataset = lazy.materialize()
print("materialized:         ", store_mb(), "MB")

sample = dataset.limit(1)
del dataset
print("with only limit(1):   ", store_mb(), "MB")

del sample
print("with nothing:         ", store_mb(), "MB")
