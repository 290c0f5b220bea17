"""A dataset's rows are cut into blocks, and each block is an Arrow table."""

import ray

dataset = ray.data.range(1000, override_num_blocks=4).materialize()
blocks = ray.get(dataset.to_arrow_refs())  # fetch the blocks themselves

for block in sorted(blocks, key=lambda block: block["id"][0].as_py()):
    kind, ids = type(block).__name__, block["id"]
    print(f"{kind}: {len(block)} rows, {block.nbytes} bytes, ids {ids[0]} to {ids[-1]}")

context = ray.data.DataContext.get_current()  # Ray Data's settings
print(f"target_min_block_size: {context.target_min_block_size / 2**20:.0f} MiB")
print(f"target_max_block_size: {context.target_max_block_size / 2**20:.0f} MiB")
