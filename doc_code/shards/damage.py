"""One flipped bit is an error that names the file."""

import tempfile
from pathlib import Path

import pyarrow as pa

from feedbook import shards

# region Set-up: store 1,000 rows in two shards
splits = {"train": pa.table({"id": range(1000)})}
stored = shards.build(
    splits, tempfile.mkdtemp(), name="demo", version="1.0.0", key="id", num_shards=2
)
# endregion

file = Path(stored.path, "demo-train-00001-of-00002.parquet")
content = bytearray(file.read_bytes())
content[200] ^= 1  # Flip one bit in the second shard.
file.write_bytes(content)

print(f"the first half still reads: {len(stored.read_table('train[:50%]'))} rows")
try:
    stored.read_table("train")
except shards.ShardError as error:
    print("ShardError:", str(error).removeprefix(f"{stored.path}/"))
