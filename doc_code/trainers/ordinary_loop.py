"""Save the model, the optimizer and the loader together, and resume exactly."""

import os
import tempfile

import pyarrow as pa
import pyarrow.parquet as pq
import torch
from sklearn.datasets import load_digits
from torch.nn.functional import cross_entropy

import feedbook

# region Set-up: 500 handwritten digits as Parquet, with 64 pixels in x and a label in y
folder = tempfile.mkdtemp()
pixels, labels = load_digits(return_X_y=True)
x = pa.FixedShapeTensorArray.from_numpy_ndarray(pixels[:500].astype("float32") / 16)
pq.write_table(pa.table({"x": x, "y": labels[:500]}), f"{folder}/digits.parquet")
# endregion


def train(checkpoint, stop_at=None):
    torch.manual_seed(0)
    model = torch.nn.Linear(64, 10)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    loader = feedbook.Loader(folder, global_batch_size=50, seed=0, device="cpu")
    parts, step = {"model": model, "optimizer": optimizer, "loader": loader}, 0
    if os.path.exists(checkpoint):
        saved, step = torch.load(checkpoint)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        print(f"resuming after step {step}, in epoch {loader.epoch}")

    for _ in range(loader.epoch, 3):
        for batch in loader:
            optimizer.zero_grad()
            cross_entropy(model(batch["x"]), batch["y"]).backward()
            optimizer.step()
            step += 1
            if step % 5 == 0:
                saved = {name: part.state_dict() for name, part in parts.items()}
                torch.save((saved, step), f"{checkpoint}.new")
                os.replace(f"{checkpoint}.new", checkpoint)  # never half a file
            if step == stop_at:
                return None
    print(f"finished after step {step}")
    return model.weight


unbroken = train(f"{folder}/unbroken.pt")
train(f"{folder}/broken.pt", stop_at=17)
resumed = train(f"{folder}/broken.pt")

gap = (resumed - unbroken).abs().max().item()
print(f"largest difference from the unbroken run's weights: {gap}")
assert gap == 0, f"the weights differ by {gap}"
