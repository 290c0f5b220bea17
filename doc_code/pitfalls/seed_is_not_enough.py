"""A seeded shuffle still follows whichever block finishes first."""

import tempfile
import time
from pathlib import Path

import ray


# region Set-up: two blocks of 50 ids, of which one is late, as from a slow disk
def read(late_block):
    other_is_done = Path(tempfile.mkdtemp(), "done")

    def load(batch):
        if batch["id"][0] // 50 == late_block:
            deadline = time.monotonic() + 60
            while not other_is_done.exists() and time.monotonic() < deadline:
                time.sleep(0.02)
            time.sleep(0.8)
        other_is_done.touch()
        return batch

    return ray.data.range(100, override_num_blocks=2).map_batches(load)


read(late_block=0).take_all()  # Starts both workers.
# endregion


def run(label, late_block):
    batches = read(late_block).iter_batches(
        batch_size=5, local_shuffle_buffer_size=100, local_shuffle_seed=1
    )
    ids = [batch["id"].tolist() for batch in batches]
    print(f"{label}, block {late_block} is late: first batch {ids[0]}")
    return ids


seeded = [run("seed alone", late_block) for late_block in (0, 1)]

ray.data.DataContext.get_current().execution_options.preserve_order = True
ordered = [run("preserve_order", late_block) for late_block in (0, 1)]

# region Checks
assert seeded[0][0] != seeded[1][0], f"both runs began with {seeded[0][0]}"
assert ordered[0] == ordered[1], f"preserve_order gave two orders: {ordered}"
# endregion
