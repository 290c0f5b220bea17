"""Row groups of one label each, far too large for the buffer, still mix."""

import tempfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import feedbook

# region Set-up: 16 files, each a single row group of 16 MB with a single label
folder, rng = tempfile.mkdtemp(), np.random.default_rng(0)
tokens = pa.FixedSizeListArray.from_arrays(rng.integers(0, 99, 4_096_000, "i4"), 256)
for label in range(16):
    table = pa.table({"label": [label] * len(tokens), "tokens": tokens})
    pq.write_table(table, f"{folder}/{label}.parquet")
# endregion

loader = feedbook.Loader(folder, global_batch_size=256, seed=0, buffer_bytes=48e6)
labels = [len(set(batch["label"])) for batch in loader]

state = loader.state_dict()
print(f"{state['lanes']} lanes, pieces of {state['piece_bytes'] / 1e6:.0f} MB")
print(f"fewest labels in any of {len(labels)} batches: {min(labels)} of 16")
