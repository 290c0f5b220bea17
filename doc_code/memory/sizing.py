"""Measure a function's heap at two small batch sizes, and predict it at a large one."""

import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import ray


def normalize(images):
    floats = images.astype(np.float64)
    return ((floats - floats.mean()) / 255).astype(np.float16)


def measured(batch):
    tracemalloc.start()
    normalize(batch["data"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"heap": [peak / 1e6]}


def heap_mb(batch_size):
    images = ray.data.from_numpy(np.zeros((batch_size, 128, 128, 3), np.uint8))
    return images.map_batches(measured, batch_size=batch_size).take_all()[0]["heap"]


sizes = [16, 32, 128, 256, 512]
heaps = [heap_mb(size) for size in sizes]
line = np.polynomial.Polynomial.fit(sizes[:2], heaps[:2], 1)

print(f"heap per byte of input: {heaps[-1] * 1e6 / (512 * 128 * 128 * 3):.0f} bytes")
print(f"at 512 rows: predicted {line(512):.0f} MB, measured {heaps[-1]:.0f} MB")
print("within 10%:", abs(line(512) / heaps[-1] - 1) < 0.1)

plt.plot(sizes, line(np.array(sizes)), "--", label="predicted from 16 and 32 rows")
plt.plot(sizes, heaps, "o", label="measured")
plt.gca().set(title="Heap grows with the batch", xlabel="batch size", ylabel="MB per task")
plt.legend()
plt.show()
