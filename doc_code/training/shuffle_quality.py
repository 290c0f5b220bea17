"""Measure how well each method mixes rows, as the number of files in a batch."""

import glob
import tempfile

import matplotlib.pyplot as plt
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import ray

import feedbook

# region Set-up: 100 files of 500 rows, and a dataset with a block for each
folder = tempfile.mkdtemp()
for number in range(100):
    table = pa.table({"id": np.arange(500) + 500 * number})
    pq.write_table(table, f"{folder}/{number:02}.parquet")

ray.data.DataContext.get_current().execution_options.preserve_order = True
paths = sorted(glob.glob(f"{folder}/*"))
in_order = ray.data.from_arrow([pq.read_table(path) for path in paths])
# endregion

by_file = in_order.randomize_block_order(seed=0)  # A block is a file here.
by_row = in_order.repartition(4).random_shuffle(seed=0)
methods = {
    "no shuffle": in_order.iter_batches(batch_size=250),
    "shuffled files": by_file.iter_batches(batch_size=250),
    "files and a buffer": by_file.iter_batches(
        batch_size=250, local_shuffle_buffer_size=5000, local_shuffle_seed=0
    ),
    "feedbook.Loader": feedbook.Loader(folder, global_batch_size=250, seed=0),
    "random_shuffle": by_row.iter_batches(batch_size=250),
}

files, mix = {}, {}
for name, batches in methods.items():
    files[name] = np.stack([batch["id"] // 500 for batch in batches])
    mix[name] = np.mean([len(set(batch)) for batch in files[name]])
    print(f"{name:19} files in a batch: {mix[name]:2.0f}")

# region Plot the file of every 41st row
figure, axes = plt.subplots(5, 1, sharex=True, figsize=(7.5, 7))
for axis, (name, origins) in zip(axes, files.items(), strict=True):
    steps = np.arange(origins.size) // 250
    axis.plot(steps[::41], origins.ravel()[::41], ".", markersize=2)
    axis.set(title=name, ylabel="file")
axes[-1].set_xlabel("step")
plt.show()
# endregion

# region Checks
assert mix["no shuffle"] == mix["shuffled files"] == 1, f"files in a batch: {mix}"
assert 5 < mix["files and a buffer"] < 45, f"files in a batch: {mix}"
assert 45 < mix["feedbook.Loader"] < 88 < mix["random_shuffle"], f"files: {mix}"
# endregion
