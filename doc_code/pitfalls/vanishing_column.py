"""A column that only some files have is dropped from the read."""

# Needs Ray 2.61, for `read_parquet(merge_schema=True)`.

import os
import tempfile

import pyarrow as pa
import pyarrow.parquet as pq
import ray

# region Set-up: forty files of one row, of which only number 37 has a refund column
# Files this small need one process to read their footers, not Ray's default of 8.
os.environ["RAY_DATA_PARQUET_FOOTER_NUM_ACTORS"] = "1"

folder = tempfile.mkdtemp()
files = [f"{folder}/{number:02}.parquet" for number in range(40)]
for number, file in enumerate(files):
    extra = {"refund": [9.5]} if number == 37 else {}
    pq.write_table(pa.table({"id": [number], **extra}), file)
# endregion

sampled = ray.data.read_parquet(files)
merged = ray.data.read_parquet(files, merge_schema=True)

for label, dataset in {"the default": sampled, "merge_schema": merged}.items():
    rows = sorted(dataset.take_all(), key=lambda row: row["id"])
    print(f"{label}: {len(rows)} rows, with {rows[36]}, {rows[37]}")
