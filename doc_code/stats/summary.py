"""Read stats as numbers: walk the parents, and split a fused operator."""

# Needs Ray 2.60, for `per_stage_map_timing`.

import time

import ray

ray.data.DataContext.get_current().per_stage_map_timing = True


def quick(batch):
    return batch


def slow(batch):
    time.sleep(0.25)
    return batch


def operators(summary):
    for parent in summary.parents:
        yield from operators(parent)
    yield from summary.operators_stats


dataset = ray.data.range(200, override_num_blocks=2)
dataset = dataset.map_batches(quick, batch_size=100).map_batches(slow, batch_size=100)
summary = dataset.materialize().get_stats_summary()

print("operators_stats:", [op.operator_name for op in summary.operators_stats])
print("with parents:")
for operator in operators(summary):
    print(f"  {operator.operator_name}: {operator.wall_time.sum:.2f} s")

first, second = (stage.sum for stage in summary.operators_stats[0].stage_time)
print(f"inside the last: quick {first:.2f} s, slow {second:.2f} s")

# region Checks
assert second >= 0.5 and second > first, f"quick took {first} s and slow {second} s"
# endregion
