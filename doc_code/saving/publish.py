"""Publish a write whole or not at all, by switching a pointer after it succeeds."""

import tempfile
import uuid
from pathlib import Path

import ray

root = Path(tempfile.mkdtemp())


def publish(dataset):
    name = uuid.uuid4().hex
    dataset.write_parquet(str(root / name))
    (root / f"{name}.pointer").write_text(name)
    (root / f"{name}.pointer").replace(root / "CURRENT")  # on S3, a plain put is atomic


def current():
    return ray.data.read_parquet(str(root / (root / "CURRENT").read_text()))


publish(ray.data.range(100))
larger = ray.data.range(500, override_num_blocks=5)
try:
    publish(larger.map(lambda row: {"id": 1 // (row["id"] - 499)}))  # fails on the last row
except ray.exceptions.RayTaskError:
    print("after a failed job, readers see", current().count(), "rows")

publish(larger)
print("after a good one, readers see", current().count(), "rows")
