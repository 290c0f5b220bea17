"""A write gives a file for each block, unless you set bounds."""

import tempfile
from pathlib import Path

import pyarrow.parquet as pq
import ray


# region Measuring: write() passes its options to write_parquet and counts the files
def write(dataset, **options):
    folder = Path(tempfile.mkdtemp())
    dataset.write_parquet(str(folder), **options)
    rows = [pq.read_metadata(file).num_rows for file in folder.iterdir()]
    label = ", ".join(f"{name}={value}" for name, value in options.items())
    sizes = " or ".join(str(size) for size in sorted(set(rows)))
    print(f"{label or 'no bounds':22} {len(rows):2} files of {sizes} rows")


# endregion

dataset = ray.data.range(1200, override_num_blocks=12)  # 100 rows a block

write(dataset)
write(dataset, min_rows_per_file=400)
write(dataset, max_rows_per_file=50)
