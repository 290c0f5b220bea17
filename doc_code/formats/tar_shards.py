"""Read WebDataset shards that another tool wrote, and write some for it."""

import io
import tempfile
from pathlib import Path

import numpy as np
import ray
import webdataset
from PIL import Image
from skimage import data

# region Set-up: two shards of two photos, as NAME.jpg or NAME.jpeg beside NAME.cls
folder, copied = tempfile.mkdtemp(), tempfile.mkdtemp()
for suffix in ("jpg", "jpeg"):
    with webdataset.TarWriter(f"{folder}/{suffix}.tar") as shard:
        for label, name in enumerate(["chelsea", "coffee"]):
            photo = Image.fromarray(getattr(data, name)())
            shard.write({"__key__": name, suffix: photo, "cls": label})
# endregion

for suffix in ("jpg", "jpeg"):
    row = ray.data.read_webdataset(f"{folder}/{suffix}.tar").take(1)[0]
    print(f"{row['__key__']}.{suffix} arrives as {type(row[suffix]).__name__}")


def decode(sample):
    photo = Image.open(io.BytesIO(sample.get("jpg") or sample["jpeg"]))
    pixels = np.asarray(photo.convert("RGB").resize((64, 64)))
    return {"__key__": sample["__key__"], "png": pixels, "cls": int(sample["cls"])}


small = ray.data.read_webdataset(folder, decoder=None).map(decode).materialize()
print("decoded by our function:", small.take_batch()["png"].shape)

small.write_webdataset(copied)
shards = [str(path) for path in Path(copied).iterdir()]
samples = webdataset.WebDataset(shards, shardshuffle=False).decode("rgb8")
print("labels, as read by webdataset:", sorted(sample["cls"] for sample in samples))
