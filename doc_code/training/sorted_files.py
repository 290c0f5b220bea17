"""Files sorted by label wreck a model, and shuffling them restores it."""

import tempfile
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import ray
import torch
from sklearn.datasets import load_digits

pixels, labels = load_digits(return_X_y=True)
pixels, folder = pixels.astype("float32") / 16, tempfile.mkdtemp()
for number, rows in enumerate(np.array_split(np.argsort(labels[:1500], kind="stable"), 60)):
    table = pa.table(
        {"x": pa.FixedShapeTensorArray.from_numpy_ndarray(pixels[rows]), "y": labels[rows]}
    )
    pq.write_table(table, f"{folder}/{number:02}.parquet")


def train(shuffle, preserve_order):
    ray.data.DataContext.get_current().execution_options.preserve_order = preserve_order
    dataset = ray.data.read_parquet(folder, shuffle=shuffle)
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 10))
    optimizer, began = torch.optim.Adam(model.parameters(), lr=0.03), time.perf_counter()
    buffer = {"local_shuffle_buffer_size": 300, "local_shuffle_seed": 0} if shuffle else {}
    for _ in range(2):
        for batch in dataset.iter_torch_batches(batch_size=25, device="cpu", **buffer):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(batch["x"]), batch["y"]).backward()
            optimizer.step()
    guesses = model(torch.from_numpy(pixels[1500:])).argmax(1).numpy()
    return time.perf_counter() - began, (guesses == labels[1500:]).mean()


ray.data.read_parquet(folder).take_all()  # starts the workers
files = ray.data.FileShuffleConfig(seed=0)
runs = {
    "no shuffle": (None, True),
    "shuffled files": (files, False),
    "and preserve_order": (files, True),
}
for name, settings in runs.items():
    seconds, accuracy = train(*settings)
    speed = f"{seconds:4.1f} s {3000 / seconds:6,.0f} rows/s"
    verdict = "learned" if accuracy > 0.5 else "wrecked"
    print(f"{name:18} {speed}  accuracy {accuracy:.2f}  {verdict}")
