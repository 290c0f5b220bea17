"""The same dataset as rows, NumPy batches and Torch tensors."""

import ray
import torch
from sklearn.datasets import load_iris

# Ten flowers with four float64 measurements each, in a column named "data".
dataset = ray.data.from_numpy(load_iris().data[:10])

rows = list(dataset.iter_rows())
print(f"{len(rows)} rows, the first: {rows[0]}")

for batch in dataset.iter_batches(batch_size=4):
    print("NumPy batch:", batch["data"].shape, batch["data"].dtype)

tensors = dataset.iter_torch_batches(
    batch_size=4, dtypes=torch.float32, device="cpu", drop_last=True
)
for batch in tensors:
    print("Torch batch:", tuple(batch["data"].shape), batch["data"].dtype)

iterator = dataset.iterator()  # what a training worker gets in place of a dataset
print("an iterator:", iterator.schema().names, len(list(iterator.iter_rows())), "rows")
print("a dataset again:", iterator.materialize().count(), "rows")
