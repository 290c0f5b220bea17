"""Streaming starts early and repeats the work, and materializing does the opposite."""

import os
import tempfile
import time

import ray

for mode in ["stream", "materialize"]:
    calls = tempfile.mkdtemp()

    def decode(batch, calls=calls):
        time.sleep(0.1)
        tempfile.mkdtemp(dir=calls)  # leaves one mark per call
        return batch

    dataset = ray.data.range(2400, override_num_blocks=24).map_batches(
        decode, batch_size=None, compute=ray.data.TaskPoolStrategy(size=2)
    )
    if mode == "materialize":
        dataset = dataset.materialize()

    done = [len(os.listdir(calls)) for _ in range(2) for _ in dataset.iter_batches(batch_size=100)]
    print(f"{mode:11}  starts early: {done[0] < 24!s:5}  blocks decoded in 2 epochs: {done[-1]}")
