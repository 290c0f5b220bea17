"""Rows reach your loop while blocks are still waiting to be processed."""

import os
import tempfile
import time

import ray

# region Set-up: a step that takes 0.1 s a block, and a count of finished blocks
marks = tempfile.mkdtemp()


def decode(batch):
    time.sleep(0.1)
    tempfile.mkdtemp(dir=marks)
    return batch


def blocks_done():
    return len(os.listdir(marks))


# endregion

dataset = ray.data.range(4000, override_num_blocks=40).map_batches(
    decode,
    compute=ray.data.TaskPoolStrategy(size=2),  # two tasks at a time
)

done = []
for _batch in dataset.iter_batches(batch_size=100):
    done.append(blocks_done())

print(f"blocks done when the first batch arrived: {done[0]} of 40")
print(f"blocks done when the last batch arrived:  {done[-1]} of 40")

# region Checks
assert done[0] < 36, f"the first batch waited for {done[0]} of 40 blocks"
# endregion
