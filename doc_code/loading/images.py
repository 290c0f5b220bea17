"""Images of mixed sizes and modes become one array, labelled by their folders."""

import tempfile
from pathlib import Path

import ray
from PIL import Image
from ray.data.datasource import Partitioning

# region Set-up: cat/1.png, dog/1.png and owl/1.png, in three sizes and modes
root = tempfile.mkdtemp()
for label, mode, size in [
    ("cat", "RGB", (64, 48)),
    ("dog", "L", (100, 100)),
    ("owl", "RGBA", (20, 30)),
]:
    Path(root, label).mkdir()
    Image.new(mode, size).save(Path(root, label, "1.png"))
# endregion

ragged = ray.data.read_images(root, mode="RGB").take_batch()
print("without size:", ragged["image"].shape, ragged["image"].dtype)

folders = Partitioning("dir", field_names=["label"], base_dir=root)
images = ray.data.read_images(root, size=(32, 48), mode="RGB", partitioning=folders)
batch = images.take_batch()
print("with size:   ", batch["image"].shape, batch["image"].dtype)
print("labels:      ", sorted(batch["label"]))
