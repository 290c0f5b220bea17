"""Fetch rows by key from Parquet shards, with no cluster and no index in memory."""

import tempfile

import pyarrow as pa

from feedbook import shards

# region Set-up: a table of 200,000 users, u0 to u199999
numbers = range(200_000)
users = pa.table({"user": [f"u{n}" for n in numbers], "visits": numbers})
folder = tempfile.mkdtemp()
# endregion

stored = shards.build(
    {"users": users}, folder, name="site", version="1.0.0", key="user"
)
print(stored.lookup("users", ["u199999", "u7"]).to_pylist())

try:
    stored.lookup("users", ["nobody", "u8"])
except ValueError as error:
    print(f"{type(error).__name__}: {error}")
print(stored.lookup("users", ["nobody", "u8"], skip_missing=True).to_pylist())
