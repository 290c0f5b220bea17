"""See what a function receives in each batch format, and what it may change."""

import pyarrow as pa
import ray

dataset = ray.data.from_arrow(pa.table({"x": [1.0, 2.0, 3.0]}))


def describe(batch):
    return {"seen": [f"{type(batch).__name__} of {type(batch['x']).__name__}"]}


def can_write(batch):
    return {"writable": [batch["x"].flags.writeable]}


for name in ["numpy", "pandas", "pyarrow"]:
    (row,) = dataset.map_batches(describe, batch_format=name, batch_size=None).take_all()
    print(f"{name:8} {row['seen']}")

for zero_copy in [True, False]:
    (row,) = dataset.map_batches(can_write, zero_copy_batch=zero_copy, batch_size=None).take_all()
    print(f"zero_copy_batch={zero_copy}: writable is {row['writable']}")
