"""Filter, sort and write each window."""

import tempfile
from pathlib import Path

import pyarrow.parquet as pq
import ray

import feedbook

output = tempfile.mkdtemp()
(
    feedbook.Pipeline(ray.data.range(24, override_num_blocks=6))
    .window(blocks_per_window=2)  # 2 blocks of 4 rows
    .filter(lambda row: row["id"] % 2 == 0)
    .foreach_window(lambda window: window.repartition(1))  # join them into one
    .sort_each_window("id", descending=True)
    .write_parquet(output, min_rows_per_file=100)
)

files = [pq.read_table(file)["id"].to_pylist() for file in Path(output).iterdir()]
for ids in sorted(files):
    print("a file with", ids)
