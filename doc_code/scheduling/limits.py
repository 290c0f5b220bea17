"""Cap one operator with a task pool, or a whole dataset with resource limits."""

import time

import ray


def work(batch):
    start = time.time()
    time.sleep(0.2)
    return {"start": [start], "end": [time.time()]}


def most_at_once(**options):
    dataset = ray.data.range(4, override_num_blocks=4)
    tasks = dataset.map_batches(work, batch_size=None, **options).take_all()
    return max(sum(b["start"] <= a["start"] < b["end"] for b in tasks) for a in tasks)


print("a pool of one task:", most_at_once(compute=ray.data.TaskPoolStrategy(size=1)), "at once")

options = ray.data.DataContext.get_current().execution_options
options.resource_limits = ray.data.ExecutionResources.for_limits(cpu=1)
print("a limit of one CPU:", most_at_once(), "at once")
