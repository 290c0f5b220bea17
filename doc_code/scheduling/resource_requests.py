"""CPU and memory requests decide how many tasks run at once."""

import time

import ray


def work(batch):
    start = time.time()
    time.sleep(0.25)
    return {"start": [start], "end": [time.time()]}


def most_at_once(blocks, **request):
    dataset = ray.data.from_items(list(range(blocks)), override_num_blocks=blocks)
    tasks = dataset.map_batches(work, batch_size=None, **request).take_all()
    return max(sum(b["start"] <= a["start"] < b["end"] for b in tasks) for a in tasks)


ray.data.range(1).take_all()  # starts Ray, so that it can report its resources
cpus, memory = ray.cluster_resources()["CPU"], ray.cluster_resources()["memory"]

print("each asks for half of the CPUs: ", most_at_once(30, num_cpus=cpus / 2), "at once")
print("each asks for all of the CPUs:  ", most_at_once(4, num_cpus=cpus), "at once")
print("each asks for 60% of the memory:", most_at_once(4, memory=0.6 * memory), "at once")
