"""A dataset is a list of blocks, and each block is an Arrow table."""

import ray

dataset = ray.data.range(1000, override_num_blocks=4).materialize()
blocks = ray.get(dataset.to_arrow_refs())

for block in sorted(blocks, key=lambda block: block["id"][0].as_py()):
    ids = block["id"]
    print(f"{type(block).__name__}: {len(block)} rows, {block.nbytes} bytes, ids from {ids[0]}")
