"""Random augmentation in the loader's threads, which a resumed run repeats exactly."""

import tempfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import feedbook

# region Set-up: write 100 rows of four zeros
folder = tempfile.mkdtemp()
zeros = pa.FixedSizeListArray.from_arrays(np.zeros(400, np.float32), 4)
pq.write_table(pa.table({"x": zeros}), f"{folder}/rows.parquet")
# endregion


def add_noise(batch, rng):
    return {"x": batch["x"] + rng.standard_normal(batch["x"].shape, np.float32)}


def make():
    return feedbook.Loader(
        folder, global_batch_size=20, seed=0, transform=add_noise, device="cpu"
    )


loader, first_epoch = make(), []
for step, batch in enumerate(loader, 1):
    first_epoch.append(batch["x"].tolist())
    if step == 2:
        saved = loader.state_dict()
second_epoch = [batch["x"].tolist() for batch in loader]

loader = make()
loader.load_state_dict(saved)
resumed = [batch["x"].tolist() for batch in loader]

print("a batch:", type(batch["x"]).__name__, tuple(batch["x"].shape), batch["x"].dtype)
print("the first row of the third step")
print("  first epoch: ", np.round(first_epoch[2][0], 2))
print("  resumed:     ", np.round(resumed[0][0], 2))
print("  second epoch:", np.round(second_epoch[2][0], 2))

# region Checks
assert resumed == first_epoch[2:], f"other noise on resume: {resumed[0][0]}"
assert second_epoch[2] != first_epoch[2], f"the same noise twice: {first_epoch[2][0]}"
# endregion
