"""Write a folder that TensorFlow Datasets opens, and read it without TensorFlow."""

import io
import os
import tempfile

import pyarrow as pa
from PIL import Image

from feedbook import shards


# region Set-up: 100 rows with an id, a PNG, a label and a float64 weight
def png(shade):
    file = io.BytesIO()
    Image.new("RGB", (8, 8), (shade, 0, 0)).save(file, "png")
    return file.getvalue()


rows = [{"id": n, "image": png(n), "label": n % 2, "weight": n / 7} for n in range(100)]
# endregion

features = {"image": shards.Image("png"), "label": shards.ClassLabel(["even", "odd"])}
stored = shards.build(
    {"train": pa.Table.from_pylist(rows)},
    tempfile.mkdtemp(),
    name="squares",
    version="1.0.0",
    key="id",
    format="tfrecord",
    features=features,
)
print(*sorted(os.listdir(stored.path)), sep="\n")

(row,) = stored.read_table("train[:1]").to_pylist()
label = stored.class_names["label"][row["label"]]
image = Image.open(io.BytesIO(row["image"]))
print(f"the first row: id {row['id']}, label {label}, an image of {image.size}")
print(f"weight: wrote {rows[row['id']]['weight']}, read {row['weight']}")

# region Checks
assert row == rows[row["id"]], f"wrote {rows[row['id']]}, and read {row}"
# endregion
