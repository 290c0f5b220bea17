"""Print the stats of a finished dataset."""

import time

import ray


def slow(batch):
    time.sleep(0.1)
    return batch


dataset = ray.data.range(8000, override_num_blocks=8).map_batches(slow, batch_size=None)
print(dataset.materialize().stats().expandtabs(4))
