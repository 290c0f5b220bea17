"""Materialize the costly steps, and leave the random ones to run in every epoch."""

import uuid

import numpy as np
import ray


def decode(batch):
    return {**batch, "decode_call": [uuid.uuid4().hex] * len(batch["id"])}


def augment(batch):
    return {**batch, "noise": np.random.default_rng().random(len(batch["id"]))}


decoded = ray.data.range(100, override_num_blocks=4).map_batches(decode, batch_size=None)
train = decoded.materialize().map_batches(augment, batch_size=None)

rows = [row for epoch in range(3) for row in train.iter_rows()]
print("rows in 3 epochs:", len(rows))
print("calls of decode: ", len({row["decode_call"] for row in rows}))
print("distinct noises: ", len({row["noise"] for row in rows}))
