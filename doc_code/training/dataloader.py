"""iter_torch_batches takes the place of PyTorch's DataLoader in a training loop."""

import inspect

import numpy as np
import ray
import torch
from torch.utils.data import DataLoader

rows = [{"x": np.full(3, n, np.float32), "y": n} for n in range(10)]

torch_batches = list(DataLoader(rows, batch_size=4))

dataset = ray.data.from_items(rows, override_num_blocks=1)
ray_batches = list(dataset.iter_torch_batches(batch_size=4))

for name, batches in [("DataLoader", torch_batches), ("Ray Data", ray_batches)]:
    x, labels = batches[0]["x"], [batch["y"].tolist() for batch in batches]
    print(f"{name:10}  x: {x.dtype} {tuple(x.shape)}  y: {labels}")

# region Print the defaults
arguments = inspect.signature(dataset.iter_torch_batches).parameters
print("\ndefaults of iter_torch_batches:")
for name in [
    "batch_size",
    "prefetch_batches",
    "drop_last",
    "device",
    "local_shuffle_buffer_size",
]:
    print(f"  {name}={arguments[name].default!r}")
# endregion

# region Checks
torch.testing.assert_close(ray_batches, torch_batches)
# endregion
