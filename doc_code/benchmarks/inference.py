"""A seeded convolutional network on images, on a GPU if the cluster has one."""

import sys
from typing import Any

import chaos
import data
import numpy as np
import ray
import torch
from harness import connect, live_nodes, measure, scaled

layout, victim = [*sys.argv[1:], None][:2]
files = data.images(max(128, scaled(1000)))


class Model:
    def __init__(self, witness: Any = None) -> None:
        torch.manual_seed(0)
        convolutions = torch.nn.Conv2d(3, 16, 7, 4), torch.nn.ReLU(), torch.nn.Conv2d(16, 32, 3, 2)
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.network = torch.nn.Sequential(*convolutions).to(self.device)
        self.witness, self.batches = witness, 0

    @torch.inference_mode()
    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        self.batches += 1
        if self.witness and self.batches == 2:
            chaos.strike(self.witness, "its second batch")
        pixels = torch.tensor(batch["image"], device=self.device).permute(0, 3, 1, 2) / 255
        return {"id": batch["id"], "score": self.network(pixels).amax((1, 2, 3)).cpu().numpy()}


def load(row: dict[str, Any]) -> dict[str, Any]:
    return {"id": row["id"], "image": data.decode(data.read_bytes(row["path"]))}


def number(row: dict[str, Any]) -> dict[str, Any]:
    return {"id": int(row["path"].partition(".jpg")[0][-7:]), "image": row["image"]}


def run() -> list[dict[str, Any]]:
    if layout == "metadata" or victim:
        images = ray.data.from_items(listing, override_num_blocks=16).map(load, num_cpus=0.5)
    else:
        images = ray.data.read_images(
            data.folder_of(files), include_paths=True, num_cpus=0.5, override_num_blocks=16
        )
        images = images.map(number, num_cpus=0.5)
    options: dict[str, Any] = {"num_cpus": 0.5, "num_gpus": 0.5 if has_gpu else 0}
    if layout == "mixed":
        options["resources"] = (
            {"accelerator": 0.5} if "accelerator" in ray.cluster_resources() else {}
        )
    grows = layout == "autoscaling" or victim
    pool = ray.data.ActorPoolStrategy(min_size=1, max_size=2 if grows else 1)
    scored = images.map_batches(
        Model, batch_size=32, compute=pool, fn_constructor_args=[witness], **options
    )
    return sorted(scored.take_all(), key=lambda row: row["id"])


def answer(rows: list[dict[str, Any]]) -> tuple[list[int], bool]:
    scores = [row["score"] for row in rows[::10]]
    return [row["id"] for row in rows], len(rows) == len(files) and np.allclose(
        scores, known, atol=5e-3
    )


def notes() -> dict[str, Any]:
    found = chaos.proof(witness) if victim else live_nodes()
    return found | {"device": "GPU" if has_gpu else "CPU"}


listing = [{"id": index, "path": file} for index, file in enumerate(files)]
sample = np.stack([load(row)["image"] for row in listing[::10]])
known = Model()({"id": None, "image": sample})["score"]
connect(warm=layout != "autoscaling")
has_gpu, witness = "GPU" in ray.cluster_resources(), chaos.summon(victim) if victim else None
once = {"repeats": 1} if victim or layout == "autoscaling" else {}
measure(
    "Ray Data", run, (list(range(len(files))), True), len(files), answer=answer, notes=notes, **once
)
