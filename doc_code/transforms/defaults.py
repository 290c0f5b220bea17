"""Print the defaults of map_batches, and what they give to a function."""

import inspect

import ray

parameters = inspect.signature(ray.data.Dataset.map_batches).parameters
for name in ["batch_size", "batch_format", "zero_copy_batch", "num_cpus", "compute"]:
    print(f"{name}={parameters[name].default!r}")

tasks, actors = ray.data.TaskPoolStrategy(), ray.data.ActorPoolStrategy()
print(f"\nTaskPoolStrategy():  size={tasks.size}")
print(f"ActorPoolStrategy(): min_size={actors.min_size}, max_size={actors.max_size}")


def describe(batch):
    column = batch["id"]
    resources = ray.get_runtime_context().get_assigned_resources()
    kind = f"{type(batch).__name__} of {type(column).__name__}"
    return {"call": [f"{kind}, {len(column)} rows, {resources['CPU']:g} CPU"]}


print("\nwith these defaults, two blocks of 5000 rows make these calls:")
dataset = ray.data.range(10_000, override_num_blocks=2)
for row in dataset.map_batches(describe).take_all():
    print(row["call"])
