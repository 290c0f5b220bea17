"""Files sorted by label wreck a model, and shuffling them restores it."""

import tempfile
import time

import numpy as np
import ray
import torch
from sklearn.datasets import load_digits

pixels, labels = load_digits(return_X_y=True)
pixels, folder = pixels.astype("float32") / 16, tempfile.mkdtemp()
for number, rows in enumerate(np.array_split(np.argsort(labels[:1500], kind="stable"), 150)):
    np.save(f"{folder}/{number:03}.npy", np.column_stack([pixels[rows], labels[rows]]))


def train(shuffle, preserve_order):
    ray.data.DataContext.get_current().execution_options.preserve_order = preserve_order
    dataset = ray.data.read_numpy(folder, shuffle=shuffle, override_num_blocks=10)
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 10))
    optimizer, began = torch.optim.Adam(model.parameters(), lr=0.02), time.perf_counter()
    for _ in range(3):
        for batch in dataset.iter_torch_batches(batch_size=50, device="cpu"):
            x, y = batch["data"][:, :-1], batch["data"][:, -1]
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(x.float()), y.long()).backward()
            optimizer.step()
    guesses = model(torch.from_numpy(pixels[1500:])).argmax(1).numpy()
    return time.perf_counter() - began, (guesses == labels[1500:]).mean()


ray.data.range(4).take_all()  # starts the workers
files = ray.data.FileShuffleConfig(seed=0)
runs = {
    "no shuffle": (None, True),
    "shuffled files": (files, False),
    "and preserve_order": (files, True),
}
for name, settings in runs.items():
    seconds, accuracy = train(*settings)
    speed = f"{seconds:4.1f} s {4500 / seconds:6,.0f} rows/s"
    verdict = "learned" if accuracy > 0.5 else "wrecked"
    print(f"{name:18} {speed}  accuracy {accuracy:.2f}  {verdict}")
