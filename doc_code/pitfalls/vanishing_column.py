"""A column that only some files have is dropped from the read."""

import tempfile

import pyarrow as pa
import pyarrow.parquet as pq
import ray

folder = tempfile.mkdtemp()
for number in range(40):
    extra = {"refund": [9.5]} if number == 37 else {}
    pq.write_table(pa.table({"id": [number], **extra}), f"{folder}/{number:02}.parquet")

for merge in (False, True):
    rows = ray.data.read_parquet(folder, merge_schema=merge).take_all()
    print(f"merge_schema={merge}:", next(row for row in rows if row["id"] == 37))
