"""The stored order depends on the keys alone, not on how the rows arrived."""

import tempfile

import pyarrow as pa
import ray

from feedbook import shards

sources = {
    "a table": pa.table({"id": range(1000)}),
    "a shuffled dataset": ray.data.range(1000, override_num_blocks=7).random_shuffle(),
}
orders = []
for label, source in sources.items():
    root = tempfile.mkdtemp()
    stored = shards.build(
        {"train": source}, root, name="demo", version="1.0.0", key="id", num_shards=3
    )
    first = [row["id"] for row in stored.read("train[:10%]").take(6)]
    print(f"from {label}: {first}, shards of {stored.shard_lengths['train']}")
    orders.append(stored.read_table("train")["id"].to_pylist())

# region Checks
assert orders[0] == orders[1], f"the two builds differ: {orders}"
# endregion
