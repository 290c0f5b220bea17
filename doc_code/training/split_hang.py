"""One consumer of streaming_split gets nothing until the other starts too."""

import inspect
from concurrent.futures import ThreadPoolExecutor, wait

import ray
from ray.data._internal.iterator import stream_split_iterator


def consume(split):
    return sum(len(batch["id"]) for batch in split.iter_batches())


first, second = ray.data.range(100, override_num_blocks=2).streaming_split(
    2, equal=True
)

with ThreadPoolExecutor(2) as threads:  # Each thread stands for a training worker.
    together = list(threads.map(consume, [first, second]))
    print("both started together, rows:", together)

    alone = threads.submit(consume, first)  # The mistake: nobody reads the second.
    finished, _ = wait([alone], timeout=2)
    print(f"only the first started: {len(finished)} consumers finished in 2 s")

    late = threads.submit(consume, second)  # The cure
    released = [alone.result(), late.result()]
    print("then the second started, rows:", released)

# region Print how long Ray waits before it warns
print(f"Ray warns after {stream_split_iterator.BLOCKED_CLIENT_WARN_TIMEOUT} s")
# endregion

# region Checks
assert not finished, "one consumer finished an epoch without the other"
assert together == released == [50, 50], f"rows: {together}, then {released}"
warning = "blocked waiting on other clients"
assert warning in inspect.getsource(stream_split_iterator), f"no {warning!r} in Ray"
# endregion
