"""Shuffle within windows of rows, without waiting for the whole dataset."""

import matplotlib.pyplot as plt
import numpy as np
import ray

ray.data.DataContext.get_current().execution_options.preserve_order = True
dataset = ray.data.range(2000, override_num_blocks=20)

windows = dataset.repartition(target_num_rows_per_block=500, strict=True)
shuffles = {
    "windows of 500": windows.shuffle_batches(batch_size=500, seed=0),
    "random_shuffle": dataset.random_shuffle(seed=0),
}

figure, axes = plt.subplots(1, 2, sharey=True)
for ax, (name, shuffled) in zip(axes, shuffles.items(), strict=True):
    ids = np.array([row["id"] for row in shuffled.take_all()])
    moved = np.abs(ids - np.arange(2000)).max()
    print(f"{name}: {len(set(ids))} rows, shuffled: {moved > 0}, within 500: {moved < 500}")
    ax.plot(ids, ".", markersize=2)
    ax.set(title=name, xlabel="position after the shuffle")
axes[0].set_ylabel("position before")
plt.show()
