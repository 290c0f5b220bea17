"""The same dataset as rows, NumPy batches and Torch tensors."""

import numpy as np
import ray
import torch

dataset = ray.data.from_numpy(np.arange(30.0).reshape(10, 3))

print("rows:", [int(row["data"].sum()) for row in dataset.iter_rows()])
print("batches:", [batch["data"].shape for batch in dataset.iter_batches(batch_size=4)])

tensors = dataset.iter_torch_batches(
    batch_size=4, dtypes=torch.float32, device="cpu", drop_last=True
)
print("tensors:", [(tuple(batch["data"].shape), batch["data"].dtype) for batch in tensors])
