"""A seeded random split puts test rows in train too, if blocks arrive in another order."""

import tempfile
from pathlib import Path

import numpy as np
import ray

runs = Path(tempfile.mkdtemp())


def load(batch):
    """Stands for a read whose rows arrive in another order each time that it runs."""
    tempfile.mkdtemp(dir=runs)
    return {"id": np.roll(batch["id"], len(list(runs.iterdir())))}


dataset = ray.data.range(1000, override_num_blocks=1).map_batches(load, batch_size=None)

ways = {"by seed": {"seed": 1}, "by hash": {"split_type": "hash", "hash_column": "id"}}
for label, options in ways.items():
    splits = dataset.streaming_train_test_split(0.25, **options)
    train, test = ({row["id"] for row in split.take_all()} for split in splits)
    leaks, loses = bool(train & test), len(train | test) < 1000
    print(f"{label}: test rows in train: {leaks}, rows in neither: {loses}")
