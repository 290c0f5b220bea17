"""Skip a damaged file, keep every good one, and know which was skipped."""

import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import ray

folder = Path(tempfile.mkdtemp())
files = [str(folder / f"{number:02}.parquet") for number in range(40)]
for file in files:
    pq.write_table(pa.table({"id": range(100)}), file)
Path(files[35]).write_bytes(Path(files[35]).read_bytes()[:-20])

tolerant = ray.data.DataContext.get_current().copy()
tolerant.max_errored_blocks = -1
with ray.data.DataContext.current(tolerant):
    print("max_errored_blocks:", len(ray.data.read_parquet(files).take_all()), "of 3900 good rows")


def inspect(row):
    try:
        pq.read_metadata(row["item"])
    except (OSError, pa.ArrowInvalid) as error:
        return {"path": row["item"], "error": type(error).__name__}
    return {"path": row["item"], "error": ""}


checked = ray.data.from_items(files).map(inspect).take_all()
good = [row["path"] for row in checked if not row["error"]]
print("checked first:", len(ray.data.read_parquet(good).take_all()), "rows")
print("skipped:", [(Path(row["path"]).name, row["error"]) for row in checked if row["error"]])
