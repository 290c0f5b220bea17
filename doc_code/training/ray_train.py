"""Ray Train hands each worker a loader for training and every row for validation."""

import tempfile

import pyarrow as pa
import ray
import torch
import torch.distributed as dist
from ray.train.torch import TorchTrainer, prepare_model
from sklearn.datasets import load_digits
from torch.nn.functional import cross_entropy

import feedbook

# region Set-up: store 1,500 digits for training, and keep 297 for validation
pixels, labels = load_digits(return_X_y=True)
pixels = pa.FixedShapeTensorArray.from_numpy_ndarray(pixels.astype("float32") / 16)
table = pa.table({"id": range(1797), "x": pixels, "y": labels})
root, splits = tempfile.mkdtemp(), {"train": table[:1500]}
stored = feedbook.shards.build(splits, root, name="digits", version="1.0.0", key="id")
valid_blocks = [table[1500:1600], table[1600:]]
# endregion


def train():  # Runs in each worker.
    torch.manual_seed(0)
    network = torch.nn.Linear(64, 10)
    model = prepare_model(network)  # wraps it in DistributedDataParallel
    optimizer = torch.optim.SGD(network.parameters(), lr=1)
    loader = ray.train.get_dataset_shard("train")
    for _ in range(5):
        for batch in loader:
            global_rows = torch.tensor(len(batch["y"]))
            dist.all_reduce(global_rows)
            summed = cross_entropy(model(batch["x"]), batch["y"], reduction="sum")
            loss = summed * loader.world_size / global_rows  # DDP averages gradients.
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

    counts = torch.zeros(2)
    for batch in ray.train.get_dataset_shard("valid").iter_torch_batches():
        is_right = network(batch["x"]).argmax(1) == batch["y"]
        counts += torch.tensor([is_right.sum(), len(is_right)])
    dist.all_reduce(counts)  # after the loop, as the shards are unequal
    torch.save((counts.tolist(), network.weight), f"{root}/rank-{loader.rank}.pt")


def make_loader():
    return feedbook.Loader(stored, global_batch_size=45, seed=0, device="cpu")


TorchTrainer(
    train,
    datasets={"train": make_loader(), "valid": ray.data.from_arrow(valid_blocks)},
    dataset_config=feedbook.DataConfig(keep_all_rows=["valid"]),
    scaling_config=ray.train.ScalingConfig(
        num_workers=2, resources_per_worker={"CPU": 0.5}
    ),
    run_config=ray.train.RunConfig(storage_path=root),
).fit()

(right, rows), weights = torch.load(f"{root}/rank-0.pt")
print(f"validated on {rows:.0f} of 297 rows, accuracy {right / rows:.2f}")

# region Compare with one process that takes the plain mean of each global batch
torch.manual_seed(0)
alone, loader = torch.nn.Linear(64, 10), make_loader()
optimizer = torch.optim.SGD(alone.parameters(), lr=1)
for _ in range(5):
    for batch in loader:
        optimizer.zero_grad()
        cross_entropy(alone(batch["x"]), batch["y"]).backward()
        optimizer.step()
gap = (weights - alone.weight).abs().max().item()
print(f"largest difference from the weights of one process: {gap:.0e}")
# endregion

# region Checks
assert rows == 297, f"validated on {rows} of 297 rows"
assert right / rows > 0.8, f"accuracy {right / rows:.2f}"
assert gap < 1e-4, f"two workers and one process differ by {gap}"
# endregion
