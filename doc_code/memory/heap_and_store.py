"""What a function allocates is heap, and only what it returns enters the store."""

import tracemalloc

import numpy as np
import ray


def summarize(batch):
    tracemalloc.start()  # counts what Python and NumPy allocate
    scratch = np.ones((20, 10_000_000), np.uint8)
    heap, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return {"kept": scratch[:1], "heap": [heap]}


dataset = ray.data.range(1).map_batches(summarize, batch_size=None).materialize()

heap = dataset.take_batch(1)["heap"][0]
stored = dataset.size_bytes()
print(f"heap in the worker:  {round(heap / 1e6, -1):.0f} MB")
print(f"in the object store: {stored / 1e6:.0f} MB")

# region Checks
assert heap > 19 * stored, f"{heap} bytes of heap for {stored} bytes of output"
# endregion
