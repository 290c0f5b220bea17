"""CPU and memory requests decide how many tasks run at once."""

import os
import tempfile
import time

import ray


# region Set-up: tasks that only sleep, and a count of how many overlap
def sleep(batch, marks, company):
    start = time.time()
    tempfile.mkdtemp(dir=marks)
    # A new worker takes seconds to start, so wait for the tasks that should fit.
    while len(os.listdir(marks)) < company and time.time() < start + 60:
        time.sleep(0.01)
    time.sleep(0.1)
    return {"start": [start], "end": [time.time()]}


def most_at_once(expected, **request):
    dataset = ray.data.from_items(list(range(4)), override_num_blocks=4)
    arguments = [tempfile.mkdtemp(), expected]
    tasks = dataset.map_batches(sleep, fn_args=arguments, **request).take_all()
    most = max(sum(b["start"] <= a["start"] < b["end"] for b in tasks) for a in tasks)
    assert most == expected, f"{request}: {most} tasks at once, not {expected}"
    return most


ray.data.from_items([0])  # starts Ray, so that it can report its resources
# endregion

cpus, memory = ray.cluster_resources()["CPU"], ray.cluster_resources()["memory"]

# most_at_once passes the request on to map_batches.
half = most_at_once(expected=2, num_cpus=cpus / 2)
whole = most_at_once(expected=1, num_cpus=cpus)
large = most_at_once(expected=1, memory=0.6 * memory)

print(f"each task asks for half of the CPUs:  {half} at once")
print(f"each task asks for all of the CPUs:   {whole} at once")
print(f"each task asks for 60% of the memory: {large} at once")
