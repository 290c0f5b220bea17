"""Remote wall time is measured per output block, not per task."""

import time

import numpy as np
import ray

ray.data.DataContext.get_current().target_max_block_size = 2**20


def four_blocks(batch):
    for _ in range(4):
        time.sleep(0.5)
        yield {"data": np.zeros((1024, 1024), np.uint8)}


dataset = ray.data.from_items([0]).map_batches(four_blocks, batch_size=None).materialize()
(operator,) = dataset.get_stats_summary().operators_stats
wall = operator.wall_time

print(f"tasks: {operator.task_rows.count}, blocks: {dataset.num_blocks()}")
print(f"mean {wall.mean:.2f} s, total {wall.sum:.2f} s")
print("measurements behind the mean:", round(wall.sum / wall.mean))
print("the total covers the task's 2 s:", wall.sum >= 2)
