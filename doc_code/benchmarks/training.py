"""Two Torch workers fit a linear model through a loader. An argument names what chaos kills."""

import sys
import tempfile
from typing import Any

import chaos
import data
import ray
import torch
from harness import connect, measure, scaled, tally_of_range
from ray.train import Checkpoint, FailureConfig, RunConfig, ScalingConfig
from ray.train.torch import TorchTrainer

import feedbook

victim, rows = [*sys.argv[1:], None][0], scaled(100_000)
folder = data.folder_of(data.parquet_of(data.records, rows, 1024))
settings = {
    "global_batch_size": max(2, rows // 40),
    "seed": 0,
    "columns": ["id", "vector", "label"],
    "device": "cpu",
}


def step(state: dict[str, Any], batch: dict[str, Any]) -> None:
    """One step of gradient descent. The state also tallies the ids that it has learned from."""
    x = batch["vector"].double()
    gradient, seen = (
        x.T @ (x @ state["weights"] - batch["label"]),
        torch.tensor([len(x), batch["id"].sum()]),
    )
    if torch.distributed.is_initialized():
        torch.distributed.all_reduce(gradient)
        torch.distributed.all_reduce(seen)
    state["weights"] -= 0.1 * gradient / seen[0]
    state["seen"] += seen


def fresh() -> dict[str, Any]:
    return {"weights": torch.zeros(16).double(), "seen": torch.zeros(2).long(), "loader": None}


def summary(state: dict[str, Any]) -> list[Any]:
    return [*state["seen"].tolist(), *state["weights"].tolist()]


def train() -> None:
    state = fresh()
    if checkpoint := ray.train.get_checkpoint():
        with checkpoint.as_directory() as saved:
            state = torch.load(f"{saved}/state.pt")
    loader = feedbook.get_dataset_shard("train", state["loader"])
    for batch in loader:
        step(state, batch)
        state["loader"] = position = loader.state_dict()
        if witness and position["step"] == 25:
            chaos.strike(witness, "step 25, five after a checkpoint")
        if position["step"] in (20, len(loader)):
            with tempfile.TemporaryDirectory() as saved:
                torch.save(state, f"{saved}/state.pt")
                checkpoint = Checkpoint.from_directory(saved) if loader.rank == 0 else None
                ray.train.report({"summary": summary(state)}, checkpoint)


def run() -> list[Any]:
    with data.scratch() as storage:
        trainer = TorchTrainer(
            train,
            datasets={"train": feedbook.Loader(folder, **settings)},
            dataset_config=feedbook.DataConfig(),
            scaling_config=ScalingConfig(
                num_workers=2, resources_per_worker={"CPU": 0.5}, placement_strategy="SPREAD"
            ),
            run_config=RunConfig(
                storage_path=storage, failure_config=FailureConfig(max_failures=3 if victim else 0)
            ),
        )
        return trainer.fit().metrics["summary"]


alone = fresh()
for one in feedbook.Loader(folder, **settings):
    step(alone, one)
connect(warm=False)
witness = chaos.summon(victim) if victim else None
expected = [*tally_of_range(rows), *summary(alone)[2:]]
measure(
    "Ray Train",
    run,
    expected,
    rows,
    repeats=1,
    notes=lambda: chaos.proof(witness) if victim else {},
)
