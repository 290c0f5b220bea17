"""Skip a damaged file, keep every good one, and know which was skipped."""

# Needs Ray 2.55, for `DataContext.current`.

import os
import tempfile
import textwrap
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import ray

# region Set-up: write forty Parquet files of 100 rows, and cut one short
# Files this small need one process to read their footers, not Ray's default of 8.
os.environ["RAY_DATA_PARQUET_FOOTER_NUM_ACTORS"] = "1"


def write_files(damaged):
    folder = Path(tempfile.mkdtemp())
    files = [folder / f"{number:02}.parquet" for number in range(1, 41)]
    for file in files:
        pq.write_table(pa.table({"id": range(100)}), file)
    files[damaged - 1].write_bytes(files[damaged - 1].read_bytes()[:-20])
    return [str(file) for file in files]


# endregion

tolerant = ray.data.DataContext.get_current().copy()
tolerant.max_errored_blocks = -1  # Tolerate any number of failures.
for damaged in (16, 17):
    files = write_files(damaged)
    print(f"max_errored_blocks=-1, file {damaged} of 40 is damaged:")
    try:
        with ray.data.DataContext.current(tolerant):
            rows = ray.data.read_parquet(files).take_all()
        print(f"{len(rows)} of 3900 good rows, and no exception\n")
    except pa.ArrowInvalid as error:
        message = str(error).replace(f"{Path(files[0]).parent}/", "")
        print(textwrap.fill(f"ArrowInvalid: {message}", 88), end="\n\n")


def inspect(row):
    try:
        pq.read_metadata(row["item"])
    except (OSError, pa.ArrowInvalid) as error:
        return {"path": row["item"], "error": type(error).__name__}
    return {"path": row["item"], "error": ""}


checked = ray.data.from_items(files, override_num_blocks=4).map(inspect).take_all()
good = [row["path"] for row in checked if not row["error"]]
print("checked first:", len(ray.data.read_parquet(good).take_all()), "rows")
for row in checked:
    if row["error"]:
        print(f"skipped {Path(row['path']).name}: {row['error']}")
