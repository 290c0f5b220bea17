"""Remote CPU time leaves out waiting, and includes every thread of the worker."""

import time
from concurrent.futures import ThreadPoolExecutor

import ray


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def waits(batch):
    time.sleep(1)
    return batch


def uses_threads(batch):
    with ThreadPoolExecutor(2) as pool:  # the calling thread only waits
        list(pool.map(burn, [0.5, 0.5]))
    return batch


for function in [waits, uses_threads]:
    dataset = ray.data.from_items([0]).map_batches(function, batch_size=None).materialize()
    (operator,) = dataset.get_stats_summary().operators_stats
    print(f"{function.__name__}: about {operator.cpu_time.sum:.0f} s of CPU time")
