"""Read a Torch dataset in one task or in several, and hand tensors back."""

import ray
import torch
from sklearn.datasets import load_digits

pixels, labels = load_digits(return_X_y=True)
digits = torch.utils.data.TensorDataset(torch.tensor(pixels), torch.tensor(labels))

# Step 1: From Torch
print("Step 1: From Torch")
(row,) = ray.data.from_torch(digits).take(1)
print("from_torch:", list(row), [type(part).__name__ for part in row["item"]])


def fetch(batch):
    x, y = zip(*(digits[index] for index in batch["id"]), strict=True)
    return {"x": torch.stack(x).numpy(), "y": torch.stack(y).numpy()}


indices = ray.data.range(len(digits), override_num_blocks=4)
dataset = indices.map_batches(fetch, batch_size=None).materialize()
print("by index:", dataset.columns(), "of", dataset.count(), "rows")

# Step 2: To Torch
print("Step 2: To Torch")
choices = {
    "no dtypes": None,
    "one type": torch.float32,
    "a dict": {"x": torch.float32, "y": torch.int64},
}
for name, dtypes in choices.items():
    batches = dataset.iter_torch_batches(batch_size=32, dtypes=dtypes, device="cpu")
    batch = next(iter(batches))
    print(f"{name:9} x is {batch['x'].dtype}, y is {batch['y'].dtype}")
