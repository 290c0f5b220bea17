"""Random augmentation in the loader's threads, which a resumed run repeats exactly."""

import tempfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import feedbook

folder = tempfile.mkdtemp()
zeros = pa.FixedSizeListArray.from_arrays(np.zeros(400, np.float32), 4)
pq.write_table(pa.table({"x": zeros}), f"{folder}/rows.parquet")


def add_noise(batch, rng):
    return {"x": batch["x"] + rng.standard_normal(batch["x"].shape, np.float32)}


def make():
    return feedbook.Loader(folder, global_batch_size=20, seed=0, transform=add_noise, device="cpu")


loader, first_epoch = make(), []
for step, batch in enumerate(loader, 1):
    first_epoch.append(batch["x"].tolist())
    if step == 2:
        saved = loader.state_dict()
print("a batch:", type(batch["x"]).__name__, tuple(batch["x"].shape), batch["x"].dtype)
print("new noise in the next epoch:", [batch["x"].tolist() for batch in loader] != first_epoch)

resumed = make()
resumed.load_state_dict(saved)
print("the same noise on resume:", [batch["x"].tolist() for batch in resumed] == first_epoch[2:])
