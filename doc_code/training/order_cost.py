"""With preserve_order, one slow block holds up every block behind it."""

import tempfile
import time
from pathlib import Path

import ray


def load(batch, fed):
    if batch["id"][0] == 0:  # The first block stalls for 6 s, or until the loop has been fed.
        deadline = time.time() + 6
        while not fed.exists() and time.time() < deadline:
            time.sleep(0.05)
    return batch


for preserve_order in (True, False):
    ray.data.DataContext.get_current().execution_options.preserve_order = preserve_order
    fed = Path(tempfile.mkdtemp(), "fed")
    blocks = ray.data.range(8, override_num_blocks=8)
    order = []
    for row in blocks.map_batches(load, fn_args=[fed], batch_size=None).iter_rows():
        fed.touch()
        order.append(row["id"])
    first = "waited for the slow block" if order[0] == 0 else "began with another block"
    print(f"preserve_order={preserve_order}: the loop {first}, and got all {len(order)}")
