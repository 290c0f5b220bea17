"""Write a folder for each value of a column, and control the files within it."""

import tempfile
from collections import Counter
from pathlib import Path

import ray


# region Measuring: count the files in each folder
def files_in(folder):
    files = Counter(file.parent.name for file in Path(folder).rglob("*.parquet"))
    return dict(sorted(files.items()))


# endregion

# Four blocks, each with rows of all three days.
ids = ray.data.range(1200, override_num_blocks=4)
events = ids.map(lambda row: {**row, "day": row["id"] % 3})
plain, grouped = tempfile.mkdtemp(), tempfile.mkdtemp()

events.write_parquet(plain, partition_cols=["day"])
print("files, as it is:     ", files_in(plain))

events.repartition(3, keys=["day"]).write_parquet(grouped, partition_cols=["day"])
print("files, grouped first:", files_in(grouped))

print("day=1 alone:", ray.data.read_parquet(f"{grouped}/day=1").count(), "rows")
