"""Decimal columns make NumPy batches slow at any batch size. A cast cures it."""

# Needs Ray 2.55, for `cast` in expressions.

import time

import numpy as np
import pyarrow as pa
import ray
from ray.data.datatype import DataType
from ray.data.expressions import col

# region Set-up: 800,000 prices, and a loop that is timed
prices = pa.array(np.arange(800_000) / 100).cast(pa.decimal128(15, 2))
decimals = ray.data.from_arrow(pa.table({"price": prices}))


def time_loop(name, dataset, batch_size):
    dataset = dataset.materialize()  # Leaves only the making of batches to be timed.
    began = time.process_time()
    for batch in dataset.iter_batches(batch_size=batch_size):
        dtype = batch["price"].dtype
    seconds = time.process_time() - began
    print(f"{name}, batches of {batch_size:,}: dtype {dtype}, {seconds:.2f} s of CPU")
    return seconds


# endregion

floats = decimals.with_column("price", col("price").cast(DataType.float64()))

small_s = time_loop("decimals", decimals, batch_size=16_384)
large_s = time_loop("decimals", decimals, batch_size=262_144)
cast_s = time_loop("floats", floats, batch_size=16_384)

# region Checks
times = f"{small_s:.2f} s, {large_s:.2f} s in large batches, {cast_s:.2f} s cast"
assert min(small_s, large_s) > 2 * cast_s, f"the cast gained too little: {times}"
# endregion
