"""target_max_block_size cuts a task's output into smaller blocks."""

import numpy as np
import ray


def expand(batch):
    for _ in range(64):  # a generator hands over 1 MiB at a time
        yield {"data": np.zeros((1024, 1024), np.uint8)}


for target in [128, 16, 4]:
    ray.data.DataContext.get_current().target_max_block_size = target * 2**20
    dataset = ray.data.range(1).map_batches(expand, batch_size=None).materialize()
    mean = dataset.size_bytes() / dataset.num_blocks() / 2**20
    print(f"target {target:3} MiB: {dataset.num_blocks():2} blocks of {mean:.0f} MiB")
