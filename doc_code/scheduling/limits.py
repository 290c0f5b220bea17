"""Cap one operator with a task pool, or a whole dataset with resource limits."""

import time

import ray


# region Set-up: tasks that only sleep, and a count of how many overlap
def sleep(batch):
    start = time.time()
    time.sleep(0.1)
    return {"start": [start], "end": [time.time()]}


def most_at_once(**options):
    dataset = ray.data.from_items(list(range(4)), override_num_blocks=4)
    tasks = dataset.map_batches(sleep, **options).take_all()
    return max(sum(b["start"] <= a["start"] < b["end"] for b in tasks) for a in tasks)


# endregion

# most_at_once passes its arguments on to map_batches.
pooled = most_at_once(compute=ray.data.TaskPoolStrategy(size=1))
print(f"a pool of one task: {pooled} at once")

options = ray.data.DataContext.get_current().execution_options
options.resource_limits = ray.data.ExecutionResources.for_limits(cpu=1)
limited = most_at_once()
print(f"a limit of one CPU: {limited} at once")

# region Checks
assert pooled == limited == 1, f"{pooled} and {limited} tasks ran at once"
# endregion
