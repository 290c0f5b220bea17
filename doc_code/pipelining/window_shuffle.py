"""Shuffle within windows of rows, without waiting for the whole dataset."""

# Needs Ray 2.61, for `shuffle_batches`.

import matplotlib.pyplot as plt
import numpy as np
import ray

# Keep the blocks in order, so that only the shuffle moves rows.
ray.data.DataContext.get_current().execution_options.preserve_order = True
dataset = ray.data.range(2000, override_num_blocks=8)

windows = dataset.repartition(target_num_rows_per_block=500, strict=True)
shuffles = {
    "windows of 500": windows.shuffle_batches(batch_size=500, seed=0),
    "random_shuffle": dataset.random_shuffle(seed=0),
}

orders, left = {}, {}
for name, shuffled in shuffles.items():
    ids = orders[name] = np.array([row["id"] for row in shuffled.take_all()])
    positions = np.arange(len(ids))
    left[name] = np.sum(ids // 500 != positions // 500)
    print(
        f"{name}: {len(ids)} rows, furthest move {np.abs(ids - positions).max()} "
        f"places, {left[name]} left their window"
    )

# region Plot
figure, axes = plt.subplots(1, 2, sharey=True)
for ax, (name, ids) in zip(axes, orders.items(), strict=True):
    ax.plot(ids, ".", markersize=2)
    ax.set(title=name, xlabel="position after", ylabel="position before")
plt.show()
# endregion

# region Checks
for name, ids in orders.items():
    assert sorted(ids) == list(range(2000)), f"{name} lost or repeated rows"
    unmoved = np.sum(ids == np.arange(2000))
    assert unmoved < 100, f"{name} left {unmoved} rows in place"
assert left["windows of 500"] == 0, f"rows left their window: {left}"
assert left["random_shuffle"] > 1000, f"random_shuffle mixed little: {left}"
# endregion
