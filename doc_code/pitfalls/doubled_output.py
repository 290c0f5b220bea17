"""A write adds to what is there, so a rerun doubles the rows."""

import tempfile

import ray

for options in [{}, {"mode": "error"}]:
    folder = f"{tempfile.mkdtemp()}/output"
    ray.data.range(100).write_parquet(folder, **options)
    try:
        ray.data.range(100).write_parquet(folder, **options)
    except ValueError:
        print("the rerun was refused")
    print(f"{options}: {ray.data.read_parquet(folder).count()} rows")
