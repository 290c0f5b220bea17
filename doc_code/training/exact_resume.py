"""Kill a run on 2 workers, resume it on 3, and reach the weights of an unbroken run."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
from torch.nn.functional import cross_entropy

import feedbook


def train(root, checkpoint, rank, workers, die_after):
    dist.init_process_group("gloo", f"file://{root}/meet-{workers}", rank=rank, world_size=workers)
    loader = feedbook.Loader(f"{root}/digits", global_batch_size=64, seed=0, device="cpu")
    weights, seen = torch.zeros(64, 10), []
    if os.path.exists(checkpoint):
        weights, seen, position = torch.load(checkpoint)
        loader.load_state_dict(position)

    for _ in range(loader.epoch, 2):
        for batch in loader:
            ids = [None] * workers
            dist.all_gather_object(ids, batch["id"].tolist())
            seen.append([row for part in ids for row in part])  # the global batch

            loss = cross_entropy(batch["x"] @ weights.requires_grad_(), batch["y"], reduction="sum")
            (gradient,) = torch.autograd.grad(loss / len(seen[-1]), weights)
            dist.all_reduce(gradient)
            weights = weights.detach() - 0.5 * gradient

            if len(seen) == die_after:
                os.kill(os.getpid(), signal.SIGKILL)
            if rank == 0 and (len(seen) % 10 == 0 or len(seen) == 2 * len(loader)):
                torch.save((weights, seen, loader.state_dict()), checkpoint)
    dist.destroy_process_group()


def launch(label, checkpoint, workers, die_after=0):
    """Run this file once for each rank, and return the last checkpoint's weights and batches."""
    command = [sys.executable, __file__, root, root / checkpoint]
    ranks = [[*command, str(rank), str(workers), str(die_after)] for rank in range(workers)]
    failures = [process.wait() for process in list(map(subprocess.Popen, ranks))]
    weights, seen, _ = torch.load(root / checkpoint)
    print(f"{label}: {'died' if any(failures) else 'finished'}, saved at step {len(seen)}")
    return weights, seen


if len(sys.argv) > 1:
    train(*sys.argv[1:3], *map(int, sys.argv[3:]))
else:
    import pyarrow as pa
    from sklearn.datasets import load_digits

    root = Path(tempfile.mkdtemp())
    pixels, labels = load_digits(return_X_y=True)
    x = pa.FixedShapeTensorArray.from_numpy_ndarray(pixels.astype("float32") / 16)
    table = pa.table({"id": range(1797), "x": x, "y": labels})
    feedbook.shards.build({"train": table}, root, name="digits", version="1.0.0", key="id")

    launch("2 workers, killed at step 14", "broken.pt", workers=2, die_after=14)
    weights, seen = launch("resumed on 3 workers", "broken.pt", workers=3)
    expected_weights, expected_seen = launch("unbroken, on 1 worker", "unbroken.pt", workers=1)
    print("same batches:", seen == expected_seen)
    print("same weights:", torch.allclose(weights, expected_weights, atol=1e-5))
