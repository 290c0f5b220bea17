"""One null turns a NumPy batch of integers into rounded floats."""

import pyarrow as pa
import ray

dataset = ray.data.from_arrow(pa.table({"user": [2**53 + 1, None]}))

for batch_format in ("numpy", "pyarrow"):
    unchanged = dataset.map_batches(lambda batch: batch, batch_format=batch_format, batch_size=None)
    print(f"{batch_format:8}", [row["user"] for row in unchanged.take_all()])
