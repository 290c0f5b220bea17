"""A write adds to what is there, so a rerun doubles the rows."""

import tempfile

import ray

for label, options in {"the default": {}, "mode='error'": {"mode": "error"}}.items():
    folder = f"{tempfile.mkdtemp()}/output"
    ray.data.range(100).write_parquet(folder, **options)
    try:
        ray.data.range(100).write_parquet(folder, **options)
    except ValueError:
        print("the second run was refused")
    print(f"{label}: {ray.data.read_parquet(folder).count()} rows after two runs")
