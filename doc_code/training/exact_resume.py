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
    meeting = f"file://{root}/meet-{workers}"
    dist.init_process_group("gloo", meeting, rank=rank, world_size=workers)
    data = f"{root}/digits"
    loader = feedbook.Loader(data, global_batch_size=64, seed=0, device="cpu")
    weights, seen = torch.zeros(64, 10), []
    if os.path.exists(checkpoint):
        weights, seen, position = torch.load(checkpoint)
        loader.load_state_dict(position)

    for _ in range(loader.epoch, 2):
        for batch in loader:
            ids = [None] * workers
            dist.all_gather_object(ids, batch["id"].tolist())
            seen.append([row for part in ids for row in part])  # the global batch
            global_rows = len(seen[-1])

            scores = batch["x"] @ weights.requires_grad_()
            loss = cross_entropy(scores, batch["y"], reduction="sum") / global_rows
            (gradient,) = torch.autograd.grad(loss, weights)
            dist.all_reduce(gradient)  # adds the ranks' gradients; DDP would average
            weights = weights.detach() - 0.5 * gradient

            if len(seen) == die_after:
                os.kill(os.getpid(), signal.SIGKILL)
            if rank == 0 and (len(seen) % 10 == 0 or len(seen) == 2 * len(loader)):
                torch.save((weights, seen, loader.state_dict()), checkpoint)
    dist.destroy_process_group()


# region Set-up: store the digits, and run this file once for each rank
def launch(label, checkpoint, workers, die_after=0):
    """Return the weights and the batches in the run's last checkpoint."""
    command = [sys.executable, __file__, root, root / checkpoint]
    processes = [
        subprocess.Popen([*command, str(rank), str(workers), str(die_after)])
        for rank in range(workers)
    ]
    failures = [process.wait() for process in processes]
    weights, seen, _ = torch.load(root / checkpoint)
    outcome = "died" if any(failures) else "finished"
    print(f"{label}: {outcome}, saved at step {len(seen)}")
    return weights, seen


def store_digits():
    # Imported here, so that the ranks start faster.
    import pyarrow as pa
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    x = pa.FixedShapeTensorArray.from_numpy_ndarray(pixels.astype("float32") / 16)
    splits = {"train": pa.table({"id": range(1797), "x": x, "y": labels})}
    feedbook.shards.build(splits, root, name="digits", version="1.0.0", key="id")


if len(sys.argv) > 1:  # This process is a rank.
    train(*sys.argv[1:3], *map(int, sys.argv[3:]))
    sys.exit()

root = Path(tempfile.mkdtemp())
store_digits()
# endregion

launch("2 workers, killed at step 14", "broken.pt", workers=2, die_after=14)
weights, seen = launch("resumed on 3 workers", "broken.pt", workers=3)
expected_weights, expected = launch("unbroken, on 1 worker", "unbroken.pt", workers=1)

same = sum(ours == theirs for ours, theirs in zip(seen, expected, strict=True))
gap = (weights - expected_weights).abs().max().item()
print(f"identical global batches: {same} of {len(expected)}")
print(f"largest difference in a weight: {gap:.0e}")

# region Checks
assert seen == expected, f"only {same} of {len(expected)} batches are the same"
assert gap < 1e-5, f"the weights differ by {gap}"
# endregion
