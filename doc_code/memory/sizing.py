"""Measure a function's heap at two small batch sizes, and predict a large one."""

import ctypes
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pyarrow as pa
import ray


# region Measuring: status_mb and peak_mb, for the true peak on Linux
def status_mb(field):
    text = Path("/proc/self/status").read_text()
    return int(text.split(f"{field}:")[1].split()[0]) * 1024 / 1e6


def peak_mb(function):
    """How far this process's memory rises while the function runs."""
    pa.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status_mb("VmRSS")
    function()
    return status_mb("VmHWM") - before


# endregion
def normalize(images):
    floats = images.astype(np.float64)
    return ((floats - floats.mean()) / 255).astype(np.float16)


def measure(row):
    images = np.ones((row["item"], 128, 128, 3), np.uint8)  # a sample batch
    peak = peak_mb(lambda: normalize(images))
    return {"rows": len(images), "peak": peak, "at_rest": status_mb("RssAnon")}


sizes = [64, 192, 512]
results = ray.data.from_items(sizes, override_num_blocks=1).map(measure).take_all()
peaks = [result["peak"] for result in results]

per_row = (peaks[1] - peaks[0]) / (sizes[1] - sizes[0])
predicted = peaks[0] + per_row * (512 - sizes[0])
print(f"the worker at rest: {results[0]['at_rest']:.0f} MB")
print(f"each row adds:      {per_row:.2f} MB")
print(f"512 rows add:       predicted {predicted:.0f} MB, measured {peaks[2]:.0f} MB")

# region Plot
plt.plot([64, 512], [peaks[0], predicted], "--", label="from 64 and 192 rows")
plt.plot(sizes, peaks, "o", label="measured")
plt.gca().set(title="Heap grows with the batch", xlabel="batch size", ylabel="peak MB")
plt.legend()
plt.show()
# endregion

# region Checks
assert abs(predicted / peaks[2] - 1) < 0.2, f"predicted {predicted}, measured {peaks}"
assert 0.75 < per_row < 1.05, f"a row takes {per_row} MB, not about 0.9"
# endregion
