"""Tensors of one shape arrive stacked, and ragged ones as an array of arrays."""

import numpy as np
import ray


def image(row):
    return {"image": np.zeros((8 + row["id"], 8, 3), np.uint8)}


def crop(batch):
    return {"image": np.stack([image[:8] for image in batch["image"]])}


ragged = ray.data.range(4, override_num_blocks=1).map(image)
batch = ragged.take_batch(4)["image"]
print("ragged: ", batch.shape, batch.dtype, [image.shape for image in batch])

batch = ragged.map_batches(crop, batch_size=4).take_batch(4)["image"]
print("cropped:", batch.shape, batch.dtype)
