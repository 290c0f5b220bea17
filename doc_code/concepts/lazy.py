"""Nothing runs until a dataset is consumed, and each consumer runs it again."""

import os
import tempfile

import ray

calls = tempfile.mkdtemp()


def double(batch):
    tempfile.mkdtemp(dir=calls)  # leaves one mark per call
    return {"id": batch["id"] * 2}


dataset = ray.data.range(100, override_num_blocks=4).map_batches(double, batch_size=None)
print("calls after map_batches:", len(os.listdir(calls)))

dataset.take_all()
print("calls after one pass:   ", len(os.listdir(calls)))

dataset.take_all()
print("calls after two passes: ", len(os.listdir(calls)))
