"""target_max_block_size cuts a task's output into smaller blocks."""

import numpy as np
import ray


def expand(batch):
    for _ in range(64):  # a generator hands over 1 MiB at a time
        yield {"data": np.zeros((1024, 1024), np.uint8)}


counts = []
for target in [128, 16, 4]:
    # Set it before you create the dataset, which takes a copy of the settings.
    ray.data.DataContext.get_current().target_max_block_size = target * 2**20
    dataset = ray.data.range(1).map_batches(expand, batch_size=None).materialize()
    counts.append(dataset.num_blocks())
    mean = dataset.size_bytes() / counts[-1] / 2**20
    print(f"target {target:3} MiB: {counts[-1]:2} x {mean:.0f} MiB")

# region Checks
assert counts == [1, 4, 16], f"64 MiB came in {counts} blocks"
# endregion
