"""Fetch rows by key from Parquet shards, with no cluster and no index in memory."""

import tempfile

import pyarrow as pa

from feedbook import shards

users = pa.table({"user": [f"u{n}" for n in range(200_000)], "visits": range(200_000)})
stored = shards.build(
    {"users": users}, tempfile.mkdtemp(), name="site", version="1.0.0", key="user"
)

print(stored.lookup("users", ["u199999", "u7"]).to_pylist())
print(stored.lookup("users", ["nobody", "u8"], skip_missing=True).to_pylist())
