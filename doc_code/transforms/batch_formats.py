"""See what a function receives in each batch format."""

import pyarrow as pa
import ray

dataset = ray.data.from_arrow(pa.table({"x": [1.0, 2.0, 3.0]}))


def describe(batch):
    return {"seen": [f"{type(batch).__name__} of {type(batch['x']).__name__}"]}


for name in ["numpy", "pandas", "pyarrow"]:
    (row,) = dataset.map_batches(describe, batch_format=name).take_all()
    print(f"{name:8} {row['seen']}")
