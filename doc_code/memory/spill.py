"""600 MB spill from a 200 MB store when materialized, and not when streamed."""

import tempfile
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import ray

disk = Path(tempfile.mkdtemp())
options = {"object_store_memory": 200e6, "object_spilling_directory": str(disk)}
ray.init(address="local", num_cpus=2, include_dashboard=False, **options)


def expand(batch):
    return {"data": np.zeros((10, 1_000_000), np.uint8)}


def spilled_mb():
    return sum(file.stat().st_size for file in disk.rglob("*") if file.is_file()) / 1e6


for mode in ["streamed", "materialized"]:
    dataset = ray.data.range(60, override_num_blocks=60).map_batches(expand, batch_size=None)
    if mode == "materialized":
        dataset = dataset.materialize()
    on_disk = []
    for _ in dataset.iter_batches(batch_size=None):
        time.sleep(0.01)
        on_disk.append(spilled_mb())
    print(f"{mode}: {max(on_disk):.0f} MB on disk, over half: {max(on_disk) > 300}")
    plt.plot(on_disk, label=mode)

plt.gca().set(title="Size of the spill folder", xlabel="blocks consumed", ylabel="MB")
plt.legend()
plt.show()
