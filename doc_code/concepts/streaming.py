"""Rows reach the consumer while most of the input is still unread."""

import os
import tempfile
import time

import ray

done = tempfile.mkdtemp()


def decode(batch):
    time.sleep(0.1)
    tempfile.mkdtemp(dir=done)  # leaves one mark per finished block
    return batch


dataset = ray.data.range(4000, override_num_blocks=40).map_batches(
    decode, batch_size=None, compute=ray.data.TaskPoolStrategy(size=2)
)
finished = [len(os.listdir(done)) for batch in dataset.iter_batches(batch_size=100)]

print("the first batch came before half of the blocks were done:", finished[0] < 20)
print("blocks done at the last batch:", finished[-1])
