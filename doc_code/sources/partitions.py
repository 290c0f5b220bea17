"""The values in Hive's folder names come back as columns."""

import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import feedbook

folder = Path(tempfile.mkdtemp())
table = pa.table({"id": [0, 1], "day": [3, 4], "zip": ["00501", "10115"]})
pq.write_to_dataset(table, folder, partition_cols=["day", "zip"])
print(sorted(str(path.relative_to(folder)) for path in folder.glob("*/*")))

(batch,) = feedbook.Loader(folder, global_batch_size=2, seed=0)
for name, values in batch.items():
    print(name, values.dtype, values.tolist())
