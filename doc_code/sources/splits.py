"""A download from the Hugging Face Hub keeps its train and test rows apart."""

import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import feedbook

# region Set-up: ids 0 to 79 in two train files, and 80 to 99 in a test file
folder = Path(tempfile.mkdtemp())
(folder / "data").mkdir()
for name, ids in {
    "train-00000-of-00002": range(40),
    "train-00001-of-00002": range(40, 80),
    "test-00000-of-00001": range(80, 100),
}.items():
    pq.write_table(pa.table({"id": ids}), folder / "data" / f"{name}.parquet")
# endregion

for split in [None, "test", "train[90%:]", "all"]:
    loader = feedbook.Loader(folder, split, global_batch_size=16, seed=0)
    ids = [number for batch in loader for number in batch["id"]]
    print(f"split={split!r}: {len(ids)} rows, ids {min(ids)} to {max(ids)}")
