"""A write adds to what is there, so a rerun doubles the rows."""

import tempfile
import textwrap

import ray

dataset = ray.data.range(100, override_num_blocks=1)
root = tempfile.mkdtemp()

for _ in range(2):
    dataset.write_parquet(f"{root}/default")
rows = ray.data.read_parquet(f"{root}/default").count()
print(f"the default: {rows} rows after two runs")

try:
    for _ in range(2):
        dataset.write_parquet(f"{root}/guarded", mode="error")
except ValueError as error:
    print(textwrap.fill(f"ValueError: {error}".replace(f"{root}/", ""), 88))
rows = ray.data.read_parquet(f"{root}/guarded").count()
print(f'mode="error": {rows} rows after two runs')
