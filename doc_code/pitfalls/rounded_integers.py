"""One null turns a NumPy batch of integers into rounded floats."""

import pyarrow as pa
import ray

users = [2**53 + 1, None]
dataset = ray.data.from_arrow(pa.table({"user": users}))
print("input:  ", users)

as_numpy = dataset.map_batches(lambda batch: batch)
print("numpy:  ", [row["user"] for row in as_numpy.take_all()])

as_arrow = dataset.map_batches(lambda batch: batch, batch_format="pyarrow")
print("pyarrow:", [row["user"] for row in as_arrow.take_all()])
