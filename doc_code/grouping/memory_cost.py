"""Measure how much of the object store each operation takes for 100 MB of rows."""

import gc
import time

import matplotlib.pyplot as plt
import numpy as np
import pyarrow as pa
import ray

import feedbook

ray.init(address="local", num_cpus=2, object_store_memory=1e9, include_dashboard=False)


def expand(batch):
    time.sleep(0.05)
    ids = batch["id"]
    return pa.table({"id": ids, "group": ids % 10, "data": [np.random.bytes(10_000)] * len(ids)})


def rows():
    return ray.data.range(10_000, override_num_blocks=20).map_batches(expand, batch_size=None)


def narrow():
    return rows().select_columns(["id", "group"])


operations = {
    "stream": rows,
    "select, aggregate": lambda: narrow().groupby("group", num_partitions=2).sum("id"),
    "aggregate": lambda: rows().groupby("group", num_partitions=2).sum("id"),
    "map_groups": lambda: rows().groupby("group", num_partitions=2).map_groups(lambda group: group),
    "join": lambda: rows().join(ray.data.range(10_000), "inner", num_partitions=2),
    "sort": lambda: rows().sort("id"),
    "random_shuffle": lambda: rows().random_shuffle(),
}
peaks = {}
for name, make in operations.items():
    peaks[name] = feedbook.profile(make()).peak_store_bytes / 1e6
    print(f"{name:18} holds {'all the rows' if peaks[name] > 80 else 'a few blocks'}")
    gc.collect()
    time.sleep(0.5)

plt.bar_label(plt.barh(list(peaks), list(peaks.values())), fmt=" %.0f", color="gray")
plt.gca().invert_yaxis()
plt.gca().set(title="Peak use of the object store for 100 MB of rows", xlabel="MB")
plt.show()
