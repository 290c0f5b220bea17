"""Work out memory= and the tasks that fit on a node with 64 GB and 16 CPUs."""

import ray
from ray._private import ray_constants as core
from ray.data._internal.execution.resource_manager import ResourceManager

RAM, CPUS = 64e9, 16  # your node
AT_REST, PER_ROW = 0.5e9, 0.9e6  # your function's heap, in bytes
ROW_BYTES = 128 * 128 * 3  # one row of its input

# region Ray's defaults
STORE_SHARE = core.DEFAULT_OBJECT_STORE_MEMORY_PROPORTION
STORE_CAP = core.DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES
DATA_SHARE = ResourceManager.DEFAULT_OBJECT_STORE_MEMORY_LIMIT_FRACTION
BLOCK = ray.data.DataContext.get_current().target_max_block_size
KILL_SHARE = 0.95  # Python has no name for it: memory/killed reads it from the log
# endregion

store = min(RAM * STORE_SHARE, STORE_CAP)
budget = store * DATA_SHARE
offered = RAM - store
limit = RAM * KILL_SHARE
print(f"object store:        {store / 1e9:4.1f} GB")
print(f"Ray Data's budget:   {budget / 1e9:4.1f} GB, or {budget // BLOCK:.0f} blocks")
print(f"offered for memory=: {offered / 1e9:4.1f} GB")
print(f"workers killed at:   {limit / 1e9:4.1f} GB")

print("\nbatch_size  heap of a task  memory=  tasks  heaps + store")
totals = []
for batch_size, declared in [(None, False), (None, True), (512, True)]:
    rows = batch_size or BLOCK // ROW_BYTES  # None means a whole block
    heap = AT_REST + PER_ROW * rows
    memory = 1.25 * heap
    tasks = min(CPUS, int(offered // memory)) if declared else CPUS
    totals.append(tasks * heap + store)
    request = f"{memory / 1e9:.1f}e9" if declared else "not set"
    print(f"{batch_size!s:>10}{heap / 1e9:13.1f} GB{request:>9}{tasks:7}", end="")
    print(f"{totals[-1] / 1e9:12.1f} GB")

# region Checks
assert totals[0] > limit, f"without memory=, {totals[0]} stays below {limit}"
assert max(totals[1:]) < limit, f"with memory=, {totals[1:]} exceeds {limit}"
# endregion
