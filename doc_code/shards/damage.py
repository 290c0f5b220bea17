"""One flipped bit is an error that names the file."""

import tempfile
from pathlib import Path

import pyarrow as pa

from feedbook import shards

splits = {"train": pa.table({"id": range(1000)})}
stored = shards.build(
    splits, tempfile.mkdtemp(), name="demo", version="1.0.0", key="id", num_shards=2
)

file = Path(stored.path, "demo-train-00001-of-00002.parquet")
content = bytearray(file.read_bytes())
content[200] ^= 1
file.write_bytes(content)

print("the first half still reads:", len(stored.read_table("train[:50%]")))
try:
    stored.read_table("train")
except shards.ShardError as error:
    print(str(error).removeprefix(f"{stored.path}/"))
