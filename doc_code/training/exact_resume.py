"""Kill a run on 2 workers, resume it on 3, and reach the weights of an unbroken run."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

import feedbook


def train(root, rank=0, workers=1, die_after=None):
    loader = feedbook.Loader(
        root / "digits", global_batch_size=64, seed=0, rank=rank, world_size=workers, device="cpu"
    )
    state = {"weights": torch.zeros(64, 10), "batches": []}
    if workers > 1:
        torch.distributed.init_process_group(
            "gloo", f"file://{root}/{workers}", rank=rank, world_size=workers
        )
        if (root / "checkpoint").exists():
            state = torch.load(root / "checkpoint")
            loader.load_state_dict(state["loader"])
    for _ in range(loader.epoch, 2):
        for batch in loader:
            weights = state["weights"].requires_grad_()
            loss = torch.nn.functional.cross_entropy(
                batch["x"] @ weights, batch["y"], reduction="sum"
            )
            (gradient,), ids = torch.autograd.grad(loss, weights), [batch["id"].tolist()] * workers
            if workers > 1:
                torch.distributed.all_reduce(gradient)
                torch.distributed.all_gather_object(ids, ids[0])
            state["batches"].append([row for part in ids for row in part])
            state["weights"] = weights.detach() - 0.5 * gradient / len(state["batches"][-1])
            if len(state["batches"]) == die_after:
                os.kill(os.getpid(), signal.SIGKILL)
            if workers > 1 and rank == 0 and len(state["batches"]) % 29 in (0, 10):
                torch.save(state | {"loader": loader.state_dict()}, root / "checkpoint")
    return state


def launch(root, workers, die_after):
    commands = (
        [sys.executable, __file__, root, str(n), str(workers), die_after] for n in range(workers)
    )
    return [process.wait() for process in list(map(subprocess.Popen, commands))]


if len(sys.argv) > 1:
    train(Path(sys.argv[1]), *map(int, sys.argv[2:]))
else:
    import pyarrow as pa
    from sklearn.datasets import load_digits

    root, (pixels, labels) = Path(tempfile.mkdtemp()), load_digits(return_X_y=True)
    x = pa.FixedShapeTensorArray.from_numpy_ndarray(pixels.astype("float32") / 16)
    table = pa.table({"id": range(1797), "x": x, "y": labels})
    feedbook.shards.build({"train": table}, root, name="digits", version="1.0.0", key="id")

    print("2 workers, killed at step 14:", launch(root, 2, die_after="14"))
    print("3 workers, from step 10:", launch(root, 3, die_after="0"))
    resumed, unbroken = torch.load(root / "checkpoint"), train(root)
    print(len(resumed["batches"]), "batches, the same:", resumed["batches"] == unbroken["batches"])
    print("same weights:", torch.allclose(resumed["weights"], unbroken["weights"], atol=1e-5))
