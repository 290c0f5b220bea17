"""New data is a new version, and a percentage of it is other rows."""

import tempfile

import pyarrow as pa

from feedbook import shards

root = tempfile.mkdtemp()


def build(ids, version):
    splits = {"train": pa.table({"id": ids})}
    return shards.build(splits, root, name="demo", version=version, key="id")


build(range(1000), "1.0.0")
build(range(3000), "1.1.0")  # 2,000 more rows

held_out = []
for path in ["demo/1.0.0", "demo"]:
    stored = shards.open(f"{root}/{path}")
    print(f"{path} opens {stored}")
    held_out.append(set(stored.read_table("train[:10%]")["id"].to_pylist()))

old, new = held_out
changed = [key for key in old ^ new if key < 1000]
print(f"{len(changed)} of the 1,000 old rows entered or left train[:10%]")

for ids, version in [(range(4000), "1.1.0"), ([1, 2, 2], "2.0.0")]:
    try:
        build(ids, version)
    except shards.ShardError as error:
        print("ShardError:", str(error).replace(f"{root}/", ""))

# region Checks
assert changed, "no old row changed sides when rows were added"
# endregion
