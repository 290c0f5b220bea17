"""What a function allocates is heap, and only what it returns enters the object store."""

import numpy as np
import psutil
import ray


def summarize(batch):
    before = psutil.Process().memory_info().rss
    scratch = np.ones((20, 10_000_000), np.uint8)
    heap = psutil.Process().memory_info().rss - before
    return {"kept": scratch[:1].copy(), "heap": [heap]}


dataset = ray.data.range(1).map_batches(summarize, batch_size=None).materialize()

heap = dataset.take_batch(1)["heap"][0]
print(f"heap in the worker: about {round(heap / 1e6, -2):.0f} MB")
print(f"in the object store: {dataset.size_bytes() / 1e6:.0f} MB")
