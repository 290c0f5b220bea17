"""Cut a validation set, and equal parts for workers, with split expressions."""

import tempfile
import textwrap

import pyarrow as pa
from sklearn.datasets import load_digits

from feedbook import shards

# region Set-up: store 1,500 digits as train and 297 as test, in 4 shards each
pixels, labels = load_digits(return_X_y=True)
table = pa.table({"id": range(len(labels)), "pixels": list(pixels), "label": labels})
splits = {"train": table[:1500], "test": table[1500:]}
stored = shards.build(
    splits, tempfile.mkdtemp(), name="digits", version="1.0.0", key="id", num_shards=4
)
# endregion

for expr in ["train[:10%]", "train[10%:]", "train[-5:] + test[0shard]", "all"]:
    print(f"{expr:26} {len(stored.read_table(expr)):5} rows")

print("train[20%:30%] reads", shards.resolve("train[20%:30%]", stored.shard_lengths))
print("test for two workers:", shards.even_splits("test", stored.shard_lengths, 2))
try:
    stored.read_table("train[90%:10%]")
except ValueError as error:
    print(textwrap.fill(str(error), 80, subsequent_indent="  "))

# region Checks
ids = stored.read_table("train[:10%] + train[10%:]")["id"].to_pylist()
assert sorted(ids) == list(range(1500)), f"the slices overlap or leave a gap: {ids}"
# endregion
