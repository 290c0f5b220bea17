"""Remote wall time is measured per output block, not per task."""

# Needs Ray 2.55, for `get_stats_summary`.

import time

import numpy as np
import ray

ray.data.DataContext.get_current().target_max_block_size = 2**20


def four_blocks(batch):
    for _ in range(4):
        time.sleep(0.1)
        yield {"data": np.zeros((1024, 1024), np.uint8)}  # 1 MiB fills a block


dataset = ray.data.from_items([0]).map_batches(four_blocks, batch_size=None)
dataset = dataset.materialize()
(operator,) = dataset.get_stats_summary().operators_stats
wall = operator.wall_time

print(f"tasks: {operator.task_rows.count}, blocks: {dataset.num_blocks()}")
print(f"wall time: {wall.mean:.2f} s mean, {wall.sum:.2f} s total")
print("measurements behind the mean:", wall.count)

# region Checks
assert round(wall.sum / wall.mean) == 4, f"the mean is not over 4 blocks: {wall}"
assert wall.sum >= 0.4, f"{wall.sum} s do not cover the task's 0.4 s"
# endregion
