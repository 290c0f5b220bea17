"""Ray Train hands each worker a loader for training and every row for validation."""

import tempfile

import pyarrow as pa
import ray
import torch
from ray.train.torch import TorchTrainer, prepare_model
from sklearn.datasets import load_digits

import feedbook

pixels, labels = load_digits(return_X_y=True)
pixels = pa.FixedShapeTensorArray.from_numpy_ndarray(pixels.astype("float32") / 16)
table, root = pa.table({"id": range(1797), "x": pixels, "y": labels}), tempfile.mkdtemp()
splits = {"train": table[:1500]}
stored = feedbook.shards.build(splits, root, name="digits", version="1.0.0", key="id")


def train():
    torch.manual_seed(0)
    network = torch.nn.Linear(64, 10)
    model, optimizer = prepare_model(network), torch.optim.SGD(network.parameters(), lr=1)
    loader = ray.train.get_dataset_shard("train")
    for _ in range(5):
        for batch in loader:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(batch["x"]), batch["y"]).backward()
            optimizer.step()

    counts = torch.zeros(2)
    for batch in ray.train.get_dataset_shard("valid").iter_torch_batches():
        is_right = network(batch["x"]).argmax(1) == batch["y"]
        counts += torch.tensor([is_right.sum(), len(is_right)])
    torch.distributed.all_reduce(counts)  # after the loop, as the shards are unequal
    torch.save(counts, f"{root}/counts-{loader.rank}.pt")


TorchTrainer(
    train,
    datasets={
        "train": feedbook.Loader(stored, global_batch_size=50, seed=0, device="cpu"),
        "valid": lambda: ray.data.from_arrow([table[1500:1600], table[1600:]]),
    },
    dataset_config=feedbook.DataConfig(keep_all_rows=["valid"]),
    scaling_config=ray.train.ScalingConfig(num_workers=2, resources_per_worker={"CPU": 0.5}),
    run_config=ray.train.RunConfig(storage_path=root),
).fit()

right, rows = torch.load(f"{root}/counts-0.pt").tolist()
print(f"validated on {rows:.0f} of 297 rows, accuracy above 0.85: {right / rows > 0.85}")
