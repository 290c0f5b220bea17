"""Write a folder for each value of a column, and control the files within it."""

import tempfile
from collections import Counter
from pathlib import Path

import ray

events = ray.data.range(1200, override_num_blocks=4).map(lambda row: {**row, "day": row["id"] % 3})

for label, dataset in [
    ("as it is", events),
    ("grouped first", events.repartition(3, keys=["day"])),
]:
    folder = Path(tempfile.mkdtemp())
    dataset.write_parquet(str(folder), partition_cols=["day"])
    files = Counter(file.parent.name for file in folder.rglob("*.parquet"))
    print(f"{label}:", dict(sorted(files.items())))

print("one day:", ray.data.read_parquet(str(folder / "day=1")).count(), "rows")
