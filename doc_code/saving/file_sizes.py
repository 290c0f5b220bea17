"""A write gives a file for each block, unless you set bounds."""

import tempfile
from pathlib import Path

import pyarrow.parquet as pq
import ray

dataset = ray.data.range(1200, override_num_blocks=12)

for options in [{}, {"min_rows_per_file": 400}, {"max_rows_per_file": 50}]:
    folder = Path(tempfile.mkdtemp())
    dataset.write_parquet(str(folder), **options)
    rows = [pq.read_metadata(file).num_rows for file in folder.iterdir()]
    label = ", ".join(f"{name}={value}" for name, value in options.items()) or "no bounds"
    print(f"{label:23} {len(rows):2} files of {sorted(set(rows))} rows")
