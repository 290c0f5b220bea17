"""A flipped bit, and a file that is replaced during a run, are errors that name it."""

import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import feedbook

file = Path(tempfile.mkdtemp(), "rows.parquet")


# region Set-up: print the error that an epoch ends in
def run(loader):
    try:
        list(loader)
    except ValueError as error:
        print(str(error).removeprefix(f"{file.parent}/").splitlines()[0])
    else:
        raise AssertionError("the damage went unnoticed")


# endregion

pq.write_table(pa.table({"id": range(1000)}), file, write_page_checksum=True)
content = bytearray(file.read_bytes())
content[2000] ^= 1
file.write_bytes(content)
run(feedbook.Loader(file, global_batch_size=100, seed=0))

loader = feedbook.Loader(file, global_batch_size=100, seed=0)
pq.write_table(pa.table({"id": range(1000, 2000)}), file)
run(loader)
