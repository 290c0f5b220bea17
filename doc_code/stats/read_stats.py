"""Print the stats of a finished dataset."""

# Needs Ray 2.55, for `get_stats_summary`.

import time

import ray


def slow(batch):
    time.sleep(0.05)
    return batch


dataset = ray.data.range(8000, override_num_blocks=8).map_batches(slow, batch_size=None)
finished = dataset.materialize()  # runs the plan, and returns a new dataset
print(finished.stats().expandtabs(4))

# region Checks
(operator,) = finished.get_stats_summary().operators_stats
wall, cpu = operator.wall_time.sum, operator.cpu_time.sum
assert wall - cpu > 0.2, f"0.4 s of sleep gave {wall} s of wall and {cpu} s of CPU time"
# endregion
