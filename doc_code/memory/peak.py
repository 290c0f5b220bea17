"""Measure a function's true peak of memory, whichever library allocates (Linux)."""

import ctypes
import tracemalloc
from pathlib import Path

import numpy as np
import pyarrow as pa
import ray


def status_mb(field):
    text = Path("/proc/self/status").read_text()
    return int(text.split(f"{field}:")[1].split()[0]) * 1024 / 1e6


def peak_mb(function):
    """How far this process's memory rises while the function runs."""
    # Return freed memory to Linux, or the function would reuse it unseen.
    pa.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # forget earlier peaks
    before = status_mb("VmRSS")
    function()
    return status_mb("VmHWM") - before  # the high-water mark


# region The methods that fall short
def before_and_after_mb(function):
    before = status_mb("VmRSS")
    function()
    return status_mb("VmRSS") - before


def tracemalloc_mb(function):
    tracemalloc.start()
    function()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def no_reset_mb(function):
    before = status_mb("VmRSS")
    function()
    return status_mb("VmHWM") - before


# endregion
def compare(batch):
    import torch  # only the worker needs it

    functions = {  # each allocates 100 MB and frees it again
        "NumPy": lambda: np.ones(100_000_000, np.uint8),
        "Torch": lambda: torch.ones(100_000_000, dtype=torch.uint8),
        "Arrow": lambda: pa.repeat(1, 12_500_000),
    }
    for library, function in functions.items():
        np.ones(250_000_000, np.uint8)  # an earlier, larger task on this worker
        methods = [before_and_after_mb, tracemalloc_mb, no_reset_mb, peak_mb]
        yield {"library": [library]} | {m.__name__: [m(function)] for m in methods}


rows = ray.data.range(1).map_batches(compare, batch_size=None).take_all()

# region Print the table
labels = {
    "before_and_after_mb": "before and after",
    "tracemalloc_mb": "tracemalloc",
    "no_reset_mb": "peak, no reset",
    "peak_mb": "peak_mb",
}
print(" " * 17 + "".join(f"{row['library']:>9}" for row in rows))
for method, label in labels.items():
    print(f"{label:17}" + "".join(f"{round(row[method]):6} MB" for row in rows))
# endregion

# region Checks
for row in rows:
    assert 80 < row["peak_mb"] < 125, f"100 MB were not seen as such: {row}"
for row in rows[:2]:
    assert row["before_and_after_mb"] < 50, f"before and after saw the peak: {row}"
    assert row["no_reset_mb"] > 150, f"the earlier peak was forgotten: {row}"
for row in rows[1:]:
    assert row["tracemalloc_mb"] < 20, f"tracemalloc saw it: {row}"
# endregion
