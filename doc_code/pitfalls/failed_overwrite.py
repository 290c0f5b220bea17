"""An overwrite deletes the old output before the new one exists."""

import tempfile
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet as pq
import ray

old = ray.data.range(100, override_num_blocks=1)
failing = old.map(lambda row: {"id": 1 // (row["id"] - 99)})  # At the last row.


def overwrite(dataset, folder):
    dataset.write_parquet(str(folder), mode="overwrite")


def write_beside(dataset, folder):
    dataset.write_parquet(f"{folder}.new", mode="error")
    folder.rename(f"{folder}.old")  # Reached only if the write succeeded.
    Path(f"{folder}.new").rename(folder)


for replace in (overwrite, write_beside):
    folder = Path(tempfile.mkdtemp(), "output")
    old.write_parquet(str(folder))
    with suppress(ray.exceptions.RayTaskError):
        replace(failing, folder)
    left = sum(pq.read_metadata(file).num_rows for file in folder.glob("*.parquet"))
    print(f"{replace.__name__} failed, and left {left} of the 100 old rows")
