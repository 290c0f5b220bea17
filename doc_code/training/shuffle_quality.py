"""Measure how well each method mixes rows, as the number of files that a batch draws on."""

import glob
import tempfile

import matplotlib.pyplot as plt
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import ray

import feedbook

folder = tempfile.mkdtemp()
for number in range(100):
    pq.write_table(pa.table({"id": np.arange(500) + 500 * number}), f"{folder}/{number:02}.parquet")

ray.data.DataContext.get_current().execution_options.preserve_order = True
files = sorted(glob.glob(f"{folder}/*"))
in_order = ray.data.from_arrow([pq.read_table(file) for file in files])  # a block for each file
by_file = in_order.randomize_block_order(seed=0)
buffer = {"local_shuffle_buffer_size": 5000, "local_shuffle_seed": 0}
methods = {
    "no shuffle": in_order.iter_batches(batch_size=250),
    "shuffled files": by_file.iter_batches(batch_size=250),
    "files and a buffer": by_file.iter_batches(batch_size=250, **buffer),
    "feedbook.Loader": feedbook.Loader(folder, global_batch_size=250, seed=0),
    "random_shuffle": in_order.repartition(4).random_shuffle(seed=0).iter_batches(batch_size=250),
}

figure, axes = plt.subplots(1, 5, sharey=True, figsize=(9, 2.6))
for axis, (name, batches) in zip(axes, methods.items(), strict=True):
    ids = np.stack([batch["id"] for batch in batches])
    mix = np.mean([len(set(batch // 500)) for batch in ids])
    how = "well" if mix > 45 else "partly" if mix > 5 else "not"
    print(f"{name:19} files in a batch: {mix:2.0f}, {how} mixed")
    axis.plot(np.arange(ids.size)[::41] // 250, ids.ravel()[::41] // 500, ".", markersize=1.5)
    axis.set_title(name, fontsize=9)
    axis.set_xlabel("step")
axes[0].set_ylabel("file that a row came from")
plt.show()
