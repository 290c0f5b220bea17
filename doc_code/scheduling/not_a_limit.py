"""A memory request reserves room on paper, and a task may use more."""

import numpy as np
import psutil
import ray


def allocate(batch):
    before = psutil.Process().memory_info().rss
    scratch = np.ones(300_000_000, np.uint8)
    return {"used": [psutil.Process().memory_info().rss - before], "last": [scratch[-1]]}


(row,) = ray.data.range(1).map_batches(allocate, batch_size=None, memory=10e6).take_all()
print(f"asked for 10 MB, used about {round(row['used'] / 1e6, -2):.0f} MB, and finished")
