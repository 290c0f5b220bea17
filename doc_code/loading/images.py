"""Images of mixed sizes and modes become one tensor, with labels from their folders."""

import tempfile
from pathlib import Path

import ray
from PIL import Image
from ray.data.datasource import Partitioning

root = Path(tempfile.mkdtemp())
for label, mode, size in [
    ("cat", "RGB", (64, 48)),
    ("dog", "L", (100, 100)),
    ("owl", "RGBA", (20, 30)),
]:
    (root / label).mkdir()
    Image.new(mode, size).save(root / label / "1.png")

folders = Partitioning("dir", field_names=["label"], base_dir=str(root))
batch = ray.data.read_images(
    str(root), size=(32, 32), mode="RGB", partitioning=folders
).take_batch()
print(batch["image"].shape, batch["image"].dtype, sorted(batch["label"]))
