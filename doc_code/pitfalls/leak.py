"""A seeded split puts test rows in train too, if rows arrive in another order."""

import tempfile
from pathlib import Path

import numpy as np
import ray

# region Set-up: 1,000 ids that arrive in another order each time that they are read
runs = Path(tempfile.mkdtemp())


def load(batch):
    tempfile.mkdtemp(dir=runs)
    return {"id": np.roll(batch["id"], len(list(runs.iterdir())))}


dataset = ray.data.range(1000, override_num_blocks=1).map_batches(load)
# endregion

by_seed = dataset.streaming_train_test_split(0.25, seed=1)
by_hash = dataset.streaming_train_test_split(0.25, split_type="hash", hash_column="id")

leaked = {}
for label, splits in {"by seed": by_seed, "by hash": by_hash}.items():
    train, test = ({row["id"] for row in split.take_all()} for split in splits)
    leaked[label] = len(train & test)
    print(
        f"{label}: {leaked[label]} of {len(test)} test rows are in train too, "
        f"{1000 - len(train | test)} rows are in neither"
    )

# region Checks
assert leaked["by seed"] > 125, f"most test rows should leak: {leaked}"
assert leaked["by hash"] == 0, f"a split by hash leaked: {leaked}"
# endregion
