"""Print the defaults by which Ray divides a node's memory."""

import ray
from ray._private import ray_constants as core
from ray.data._internal.execution.resource_manager import ResourceManager

# The names in capitals are private to Ray: read them, but do not build on them.
share = core.DEFAULT_OBJECT_STORE_MEMORY_PROPORTION
cap = core.DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES
mac_cap = core.MAC_DEGRADED_PERF_MMAP_SIZE_LIMIT
shm_floor = core.REQUIRE_SHM_SIZE_THRESHOLD
budget = ResourceManager.DEFAULT_OBJECT_STORE_MEMORY_LIMIT_FRACTION
block = ray.data.DataContext.get_current().target_max_block_size

print(f"object store:      {share:.0%} of the free RAM")
print(f"  at most:         {cap / 1e9:.0f} GB")
print(f"  on macOS:        at most {mac_cap / 2**30:.0f} GiB")
print(f"  on Linux:        above {shm_floor / 1e9:.0f} GB, only what fits in /dev/shm")
print(f"Ray Data's budget: {budget:.0%} of the object store")
print(f"block size:        {block / 2**20:.0f} MiB")
