"""A convolutional network learns digits under Ray Train, from files that are sorted by label.

The arguments are the number of workers, and the order in which they get the rows.
"""

import io
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import data
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import ray
import torch
from harness import connect, measure, scaled, tally_of_range
from PIL import Image
from ray.train import Checkpoint, RunConfig, ScalingConfig
from ray.train.torch import TorchTrainer, prepare_model
from sklearn.datasets import load_digits
from torch import nn

import feedbook

FILE_ROWS, GLOBAL_BATCH, EPOCHS, SHUFFLE_BUFFER_ROWS, HELD_OUT = 200, 64, 2, 2000, 360
LOWEST_ACCURACY = 0.8  # A shuffled run reaches about 0.95, and chance is 0.1.

workers, order = int(sys.argv[1]), sys.argv[2]
rows = FILE_ROWS * max(50, scaled(100))  # With fewer, no order would learn the digits.
digits = load_digits()


def as_png(digit: np.ndarray, degrees: float = 0) -> bytes:
    file, picture = io.BytesIO(), Image.fromarray((15 * digit).astype(np.uint8))
    picture.resize((32, 32)).rotate(degrees, Image.Resampling.BILINEAR).save(file, "png")
    return file.getvalue()


def write_files(folder: Path) -> None:
    """Each row is one of scikit-learn's handwritten digits, turned a little."""
    random = np.random.default_rng(0)
    chosen = random.integers(HELD_OUT, len(digits.target), rows)
    chosen = chosen[digits.target[chosen].argsort(kind="stable")]
    images = [as_png(digits.images[number], random.uniform(-10, 10)) for number in chosen]
    table = pa.table({"id": np.arange(rows), "image": images, "label": digits.target[chosen]})
    for start in range(0, rows, FILE_ROWS):
        pq.write_table(table.slice(start, FILE_ROWS), folder / f"{start:08}.parquet")


def decode(batch: dict[str, Any], _random: object = None) -> dict[str, Any]:
    return batch | {"image": np.stack([data.decode(encoded) for encoded in batch["image"]])}


def new_network() -> nn.Module:
    torch.manual_seed(0)
    convolutions = nn.Conv2d(1, 16, 5, 2), nn.ReLU(), nn.Conv2d(16, 32, 3, 2), nn.ReLU()
    return nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(32 * 6 * 6, 10))


def logits(network: nn.Module, images: torch.Tensor) -> torch.Tensor:
    return network(images[:, None] / 255)


def batches_of(shard: Any) -> Iterable[dict[str, torch.Tensor]]:
    if order == "loader":
        return shard
    buffer_rows = None if order == "unshuffled" else SHUFFLE_BUFFER_ROWS
    return shard.iter_torch_batches(
        batch_size=GLOBAL_BATCH // workers, local_shuffle_buffer_size=buffer_rows, device="cpu"
    )


def train() -> None:
    network = new_network()
    model, optimizer = prepare_model(network), torch.optim.Adam(network.parameters(), lr=2e-3)
    shard = (feedbook if order == "loader" else ray.train).get_dataset_shard("train")
    seen, began = torch.zeros(2).long(), time.perf_counter()
    for _ in range(EPOCHS):
        for batch in batches_of(shard):
            optimizer.zero_grad()
            nn.functional.cross_entropy(logits(model, batch["image"]), batch["label"]).backward()
            optimizer.step()
            seen += torch.tensor([len(batch["id"]), batch["id"].sum()])
    torch.distributed.all_reduce(seen)
    metrics = {"seen": seen.tolist(), "loop_s": time.perf_counter() - began}

    held_out = decode({"image": map(as_png, digits.images[:HELD_OUT])})["image"]
    guesses = logits(network, torch.tensor(held_out)).argmax(1).numpy()
    metrics["accuracy"] = float((guesses == digits.target[:HELD_OUT]).mean())
    with tempfile.TemporaryDirectory() as saved:
        torch.save(network.state_dict(), f"{saved}/network.pt")
        is_first = torch.distributed.get_rank() == 0
        ray.train.report(metrics, Checkpoint.from_directory(saved) if is_first else None)


def feed() -> dict[str, Any]:
    """The trainer's arguments that say where its rows come from."""
    if order == "loader":
        loader = feedbook.Loader(
            folder, global_batch_size=GLOBAL_BATCH, seed=0, transform=decode, device="cpu"
        )
        return {"datasets": {"train": loader}, "dataset_config": feedbook.DataConfig()}
    # Ray Train replaces the dataset's own execution options with these.
    options = ray.train.DataConfig.default_ingest_options()
    options.preserve_order = order == "preserve_order"
    shuffle = None if order == "unshuffled" else ray.data.FileShuffleConfig(seed=0)
    images = ray.data.read_parquet(folder, shuffle=shuffle).map_batches(decode, batch_size=None)
    config = ray.train.DataConfig(execution_options=options)
    return {"datasets": {"train": images}, "dataset_config": config}


def run() -> list[int]:
    # The workers share one CPU, which leaves the other to Ray Data.
    scaling = ScalingConfig(num_workers=workers, resources_per_worker={"CPU": 1 / workers})
    with data.scratch() as storage:
        config = RunConfig(storage_path=storage)
        trainer = TorchTrainer(train, scaling_config=scaling, run_config=config, **feed())
        reported.update(trainer.fit().metrics)
    return reported["seen"]


def notes() -> dict[str, str]:
    accuracy, rate = reported["accuracy"], EPOCHS * rows / reported["loop_s"]
    if order != "unshuffled" and accuracy < LOWEST_ACCURACY:
        sys.exit(f"The accuracy collapsed to {accuracy:.0%}, so the labels are badly mixed.")
    return {"accuracy": f"{accuracy:.0%}", "rows_a_second_in_loop": f"{rate:,.0f}"}


folder, reported = data.folder_of(data.cached(f"sorted-digits-{rows}", write_files)), {}
connect(warm=False)
expected = [EPOCHS * total for total in tally_of_range(rows)]
name = "feedbook" if order == "loader" else "Ray Data"
measure(name, run, expected, EPOCHS * rows, repeats=1, notes=notes)
