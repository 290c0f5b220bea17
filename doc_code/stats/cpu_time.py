"""Remote CPU time leaves out waiting, and includes every thread of the worker."""

# Needs Ray 2.55, for `get_stats_summary`.

import time
from concurrent.futures import ThreadPoolExecutor

import ray


# region Set-up: burn(seconds) uses that much CPU time in its thread
def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


# endregion
def waits(batch):
    time.sleep(0.4)
    return batch


def uses_threads(batch):
    with ThreadPoolExecutor(2) as pool:  # the calling thread only waits
        list(pool.map(burn, [0.15, 0.15]))
    return batch


times = []
for function in [waits, uses_threads]:
    dataset = ray.data.from_items([0]).map_batches(function, batch_size=None)
    (operator,) = dataset.materialize().get_stats_summary().operators_stats
    wall, cpu = operator.wall_time.sum, operator.cpu_time.sum
    print(f"{function.__name__:12}  wall time {wall:.2f} s, CPU time {cpu:.2f} s")
    times.append((wall, cpu))

# region Checks
(wall, cpu), (_, threads_cpu) = times
assert wall - cpu > 0.2, f"a sleep counted: {cpu} s of CPU time in {wall} s"
assert threads_cpu >= 0.29, f"two threads of 0.15 s counted as {threads_cpu} s"
# endregion
