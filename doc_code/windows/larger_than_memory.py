"""Shuffle 1 GB in windows through a 100 MB object store, with no spill."""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import ray

import feedbook

disk = Path(tempfile.mkdtemp())
options = {"object_store_memory": 100e6, "object_spilling_directory": str(disk)}
ray.init(address="local", num_cpus=2, include_dashboard=False, **options)


def expand(batch):
    return {"data": np.zeros((40, 100_000), np.uint8)}


dataset = ray.data.range(250, override_num_blocks=250).map_batches(expand, batch_size=None)
pipe = feedbook.Pipeline(dataset).window(bytes_per_window=13e6).random_shuffle_each_window(seed=0)

consumed, in_store, spill_files = [0], [0], set()
for batch in pipe.iter_batches(batch_size=100):
    consumed.append(consumed[-1] + batch["data"].nbytes / 1e6)
    in_store.append(100 - ray.available_resources().get("object_store_memory", 0) / 1e6)
    spill_files |= {path for path in disk.rglob("*") if path.is_file()}
print(f"{consumed[-1]:.0f} MB consumed, {len(spill_files)} files spilled")

plt.plot(consumed, in_store)
plt.gca().set(title="Use of a 100 MB store", xlabel="MB consumed", ylabel="MB", ylim=(0, 100))
plt.show()
