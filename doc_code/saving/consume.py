"""The same dataset as rows, NumPy batches and Torch tensors."""

import numpy as np
import ray
import torch

# Ten rows of three float64 numbers, in a column named "data".
dataset = ray.data.from_numpy(np.arange(30.0).reshape(10, 3))

rows = list(dataset.iter_rows())
print(f"{len(rows)} rows, the first: {rows[0]}")

for batch in dataset.iter_batches(batch_size=4):
    print("NumPy batch:", batch["data"].shape, batch["data"].dtype)

tensors = dataset.iter_torch_batches(
    batch_size=4, dtypes=torch.float32, device="cpu", drop_last=True
)
for batch in tensors:
    print("Torch batch:", tuple(batch["data"].shape), batch["data"].dtype)
