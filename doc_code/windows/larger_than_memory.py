"""Shuffle 500 MB in windows through a 100 MB object store, with no spill."""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import ray

import feedbook

# region Set-up: a Ray with a 100 MB store, and a dataset of 125 blocks of 4 MB
disk = Path(tempfile.mkdtemp())
ray.init(
    address="local",
    num_cpus=2,
    include_dashboard=False,
    object_store_memory=100e6,
    object_spilling_directory=str(disk),
)


def expand(batch):
    return {"data": np.zeros((40, 100_000), np.uint8)}


def store_mb():
    return 100 - ray.available_resources().get("object_store_memory", 0) / 1e6


def spill_files():
    return {path for path in disk.rglob("*") if path.is_file()}


dataset = ray.data.range(125, override_num_blocks=125)
dataset = dataset.map_batches(expand, batch_size=None)
# endregion

pipe = feedbook.Pipeline(dataset).window(bytes_per_window=13e6)  # 3 blocks
pipe = pipe.random_shuffle_each_window(seed=0)

consumed, in_store, spilled = [0], [0], set()
for batch in pipe.iter_batches(batch_size=100):
    consumed.append(consumed[-1] + batch["data"].nbytes / 1e6)
    in_store.append(store_mb())
    spilled |= spill_files()

expected_mb = pipe.summary().bytes_in_flight / 1e6
print(f"{consumed[-1]:.0f} MB consumed, {len(spilled)} files spilled")
print(f"in the store: {expected_mb:.0f} MB expected, {max(in_store):.0f} MB at most")

# region Plot the store's use
plt.plot(consumed, in_store)
plt.title("Use of a 100 MB object store")
plt.gca().set(xlabel="MB consumed", ylabel="MB in the store", ylim=(0, 100))
plt.show()
# endregion

# region Checks
assert not spilled, f"Ray spilled {len(spilled)} files at a peak of {max(in_store)} MB"
# endregion
