"""Materialize the costly steps, and leave the random ones to run in every epoch."""

import uuid

import numpy as np
import ray


def decode(batch):  # costly, and the same every time; each call signs its rows
    return {**batch, "decode_call": [uuid.uuid4().hex] * len(batch["id"])}


def augment(batch):  # cheap, and should differ in every epoch
    return {**batch, "noise": np.random.default_rng().random(len(batch["id"]))}


decoded = ray.data.range(100, override_num_blocks=4).map_batches(decode)
train = decoded.materialize().map_batches(augment)

rows = [row for epoch in range(3) for row in train.iter_rows()]
calls = len({row["decode_call"] for row in rows})
noises = len({row["noise"] for row in rows})
print("rows in 3 epochs:", len(rows))
print("calls of decode: ", calls)
print("distinct noises: ", noises)

# region Checks
assert calls == 4, f"decode ran {calls} times for 4 blocks"
assert noises == len(rows), f"only {noises} noises for {len(rows)} rows"
# endregion
