"""Tensors of one shape arrive stacked, and ragged ones as an array of arrays."""

import os
import tempfile

import numpy as np
import ray
from skimage import data


def crop(batch):
    return {"image": np.stack([image[:224, :224] for image in batch["image"]])}


photos = [data.astronaut(), data.chelsea(), data.coffee()]
ragged = ray.data.from_items([{"image": one} for one in photos], override_num_blocks=1)
batch = ragged.take_batch(3)["image"]
print("ragged: ", batch.shape, batch.dtype, [image.shape for image in batch])

cropped = ragged.map_batches(crop, batch_size=3)
batch = cropped.take_batch(3)["image"]
print("cropped:", batch.shape, batch.dtype)

folder = tempfile.mkdtemp()
cropped.write_images(folder, column="image")
print("saved:  ", [os.path.splitext(name)[1] for name in os.listdir(folder)])
