"""Publish a write whole or not at all, by switching a pointer after it succeeds."""

import tempfile
import time
from pathlib import Path

import ray

root = Path(tempfile.mkdtemp())


# region Set-up: a step that fails on the last row, once v2 has a file
def fail_at_the_end(row):
    if row["id"] == 499:
        while not any(root.glob("v2/*.parquet")):
            time.sleep(0.05)
        raise RuntimeError("a bad row")
    return row


# endregion


def publish(dataset, name):  # the name must be new for every run
    dataset.write_parquet(str(root / name))
    (root / f"{name}.pointer").write_text(name)
    (root / f"{name}.pointer").replace(root / "CURRENT")  # an atomic rename


def current():
    return ray.data.read_parquet(str(root / (root / "CURRENT").read_text()))


publish(ray.data.range(100, override_num_blocks=1), "v1")
larger = ray.data.range(500, override_num_blocks=5)
try:
    publish(larger.map(fail_at_the_end), "v2")
except ray.exceptions.RayTaskError:
    left = len(list(root.glob("v2/*.parquet")))
    print(f"the failed job left {left} of 5 files in v2")
    print("after the failed job, readers see", current().count(), "rows")

publish(larger, "v3")
print("after a good one, readers see", current().count(), "rows")

# region Checks
assert 0 < left < 5, f"the failed job should leave some of 5 files, and left {left}"
# endregion
