"""300 MB spill from a 100 MB store when materialized, but stream through it."""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import ray

disk = Path(tempfile.mkdtemp())
ray.init(
    address="local",
    num_cpus=1,
    include_dashboard=False,
    object_store_memory=100e6,
    object_spilling_directory=str(disk),
)


# region Set-up: make blocks of 5 MB, and measure the spill folder
def expand(batch):
    return {"data": np.zeros((5, 1_000_000), np.uint8)}


def spilled_mb():
    return sum(file.stat().st_size for file in disk.rglob("*") if file.is_file()) / 1e6


# endregion
dataset = ray.data.range(60, override_num_blocks=60)
dataset = dataset.map_batches(expand, batch_size=None)

streamed = max(spilled_mb() for _ in dataset.iter_batches(batch_size=None))
print(f"streamed:     at most {streamed:.0f} MB on disk")

held = dataset.materialize()
materialized = spilled_mb()
print(f"materialized: {materialized:.0f} MB on disk")

# region Plot
bars = plt.bar(["streamed", "materialized"], [streamed, materialized])
plt.bar_label(bars, fmt="%.0f MB")
plt.gca().set(title="Size of the spill folder", xlabel="how it ran", ylabel="MB")
plt.margins(y=0.15)
plt.show()
# endregion

# region Checks
assert materialized > 150, f"materializing spilled only {materialized} MB"
assert streamed < materialized / 2, f"streaming spilled {streamed} MB"
# endregion
