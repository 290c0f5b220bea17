"""Print the settings that decide how far a pipeline runs ahead of its consumer."""

import inspect

import ray
from ray.data._internal.execution.resource_manager import ResourceManager

ray.data.range(1).take_all()  # starts Ray, so that it can report its resources
context = ray.data.DataContext.get_current()
store = ray.cluster_resources()["object_store_memory"]
share = ResourceManager.DEFAULT_OBJECT_STORE_MEMORY_LIMIT_FRACTION  # a private name
limit = context.execution_options.resource_limits.object_store_memory
prefetch = inspect.signature(ray.data.Dataset.iter_batches).parameters[
    "prefetch_batches"
]

settings = {
    "target_max_block_size": f"{context.target_max_block_size / 2**20:.0f} MiB",
    "object store of this cluster": f"{store / 1e6:.0f} MB",
    "budget for blocks": f"{share:.0%} of the store, {share * store / 1e6:.0f} MB",
    "resource_limits.object_store_memory": limit,
    "op_resource_reservation_ratio": context.op_resource_reservation_ratio,
    "downstream_capacity_backpressure_ratio": (
        context.downstream_capacity_backpressure_ratio
    ),
    "prefetch_batches": prefetch.default,
}
for name, value in settings.items():
    print(f"{name:40}{value}")
