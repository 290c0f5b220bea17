"""A worker reads an array from the object store without copying it."""

import tracemalloc

import numpy as np
import ray


@ray.remote
def read(references):
    tracemalloc.start()  # counts the bytes that this process allocates
    array = ray.get(references[0])
    total = np.sum(array)
    _, allocated = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return total, array.nbytes, allocated


reference = ray.put(np.ones(5_000_000))
total, size, allocated = ray.get(read.remote([reference]))

print(f"a worker summed {total:,.0f} ones, which take {size / 1e6:.0f} MB in the store")
print(f"to do so, it allocated {allocated / 1e6:.2f} MB of its own")

# region Checks
assert allocated < size / 4, f"a copy was made: {allocated} bytes for {size}"
# endregion
