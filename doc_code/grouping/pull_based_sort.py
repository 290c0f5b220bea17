"""Switch to the sort whose tasks start only when their input exists."""

# Needs Ray 2.58, for `execution_no_progress_timeout_s`.

import ray
from ray.data.context import ShuffleStrategy

context = ray.data.DataContext.get_current()
print("default strategy:", context.shuffle_strategy.name)
print(f"a reducer waits: {context.hash_shuffle_reduce_get_timeout_s:.0f} s")
print(f"a stalled job waits: {context.execution_no_progress_timeout_s:.0f} s")

# Set this before you make the dataset, which takes a copy of the context.
context.shuffle_strategy = ShuffleStrategy.SORT_SHUFFLE_PULL_BASED
context.execution_options.preserve_order = True

dataset = ray.data.range(12, override_num_blocks=4)
result = dataset.sort("id", descending=True).materialize()
steps = [step.operator_name for step in result.get_stats_summary().operators_stats]
print("strategy now:", result.context.shuffle_strategy.name)
print("steps that ran:", steps)
print("sorted:", [row["id"] for row in result.take_all()])
