"""A memory request reserves room on paper, and a task may use more."""

import numpy as np
import psutil
import ray


def allocate(batch):
    before = psutil.Process().memory_info().rss
    scratch = np.ones(300_000_000, np.uint8)
    used = psutil.Process().memory_info().rss - before  # while scratch is alive
    return {"used": [used], "last": [scratch[-1]]}


(row,) = ray.data.from_items([0]).map_batches(allocate, memory=10e6).take_all()
print(f"asked for 10 MB, used {row['used'] / 1e6:.0f} MB, and finished")

# region Checks
assert row["used"] > 100e6, f"the task used only {row['used']} bytes"
# endregion
