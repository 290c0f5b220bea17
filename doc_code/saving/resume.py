"""Rerun a failed job, and redo only the rows that it had not written."""

import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq
import ray
from ray.data.checkpoint import CheckpointConfig

root = Path(tempfile.mkdtemp())
(root / "outage").touch()


def score(batch):
    if (root / "outage").exists() and batch["id"][0] >= 200:
        while len(list(root.glob("progress/**/*.parquet"))) < 2:  # until two blocks are saved
            time.sleep(0.1)
        raise RuntimeError("the model server is down")
    return {"id": batch["id"], "first_run": [(root / "outage").exists()] * len(batch["id"])}


def job():
    rows = ray.data.range(400, override_num_blocks=4)
    one_at_a_time = ray.data.TaskPoolStrategy(size=1)
    scored = rows.map_batches(score, batch_size=None, compute=one_at_a_time)
    scored.write_parquet(str(root / "output"))


context = ray.data.DataContext.get_current()
context.checkpoint_config = CheckpointConfig(id_column="id", checkpoint_path=str(root / "progress"))
try:
    job()
except ray.exceptions.RayTaskError:
    (root / "outage").unlink()
    job()

output = pq.read_table(root / "output").to_pandas()
print(f"{len(output)} rows, {output['id'].nunique()} distinct")
print("each run wrote some of them:", 0 < output["first_run"].sum() < 400)
