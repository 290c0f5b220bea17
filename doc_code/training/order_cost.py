"""With preserve_order, one slow block holds up every block behind it."""

import tempfile
import time
from pathlib import Path

import ray

SLOW_S, STEP_S = 1.6, 0.2


# region Set-up: a load function that finishes block 0 at least SLOW_S late
def load(batch, loaded):
    number = batch["id"][0]
    if number == 0:
        deadline = time.monotonic() + 60
        while len(list(loaded.iterdir())) < 3 and time.monotonic() < deadline:
            time.sleep(0.01)  # Lets three others finish, however busy the machine is.
        time.sleep(SLOW_S)
    (loaded / str(number)).touch()
    return batch


def blocks_with_a_slow_one():
    blocks = ray.data.range(8, override_num_blocks=8)
    return blocks.map_batches(load, fn_args=[Path(tempfile.mkdtemp())], batch_size=None)


ray.data.range(8, override_num_blocks=8).take_all()  # Starts the workers.
# endregion

options = ray.data.DataContext.get_current().execution_options
runs = {}
for setting in (True, False):
    options.preserve_order = setting  # before the dataset is made
    began, order, arrivals = time.monotonic(), [], []
    for batch in blocks_with_a_slow_one().iter_batches(batch_size=None):
        arrivals.append(time.monotonic() - began)
        order.append(batch["id"].item())
        time.sleep(STEP_S)  # the training step
    runs[setting] = order, arrivals[0]
    print(f"preserve_order={setting}: blocks {order}")
    print(f"  first batch {arrivals[0]:.1f} s, epoch {time.monotonic() - began:.1f} s")

# region Checks
(fixed, waited), (free, _) = runs[True], runs[False]
assert fixed == sorted(free) == list(range(8)), f"blocks {fixed}, then {free}"
assert waited >= SLOW_S, f"in order, the first batch came after {waited:.1f} s"
assert free[0] != 0, f"without a fixed order, the slow block still led: {free}"
# endregion
