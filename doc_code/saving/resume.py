"""Rerun a failed job, and redo only the rows that it had not written."""

# Needs Ray 2.54, for `ray.data.checkpoint`.

import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq
import ray
from ray.data.checkpoint import CheckpointConfig

# region Set-up: score() notes which run it is in, and fails halfway through run 1
root = Path(tempfile.mkdtemp())
outage = root / "outage"
outage.touch()


def score(batch):
    run = 1 if outage.exists() else 2
    if run == 1 and batch["id"][0] >= 200:
        # Fail only once two blocks are saved.
        while len(list(root.glob("progress/**/*.parquet"))) < 2:
            time.sleep(0.1)
        raise RuntimeError("the model server is down")
    return {"id": batch["id"], "run": [run] * len(batch["id"])}


# endregion

# Set this before you make the dataset.
ray.data.DataContext.get_current().checkpoint_config = CheckpointConfig(
    id_column="id", checkpoint_path=str(root / "progress")
)


def job():
    rows = ray.data.range(400, override_num_blocks=4)
    one_at_a_time = ray.data.TaskPoolStrategy(size=1)
    scored = rows.map_batches(score, batch_size=None, compute=one_at_a_time)
    scored.write_parquet(str(root / "output"))


try:
    job()
except ray.exceptions.RayTaskError:
    outage.unlink()  # the cause is repaired
    job()

output = pq.read_table(root / "output").to_pandas()
first, second = (output["run"] == 1).sum(), (output["run"] == 2).sum()
print(f"run 1 wrote {first} rows, run 2 wrote {second} rows")
print(f"the output has {len(output)} rows, {output['id'].nunique()} distinct")

# region Checks
assert first > 0 and second > 0, f"both runs should write rows: {first} and {second}"
# endregion
