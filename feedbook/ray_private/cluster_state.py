"""What the cluster holds and has done."""


from ray._private.accelerators import get_accelerator_manager_for_resource
from ray._private.internal_api import get_memory_info_reply
from ray._private.state import state as global_state


def spilled_bytes() -> int:
    """What the whole cluster has written to its spill folders since it started."""
    return get_memory_info_reply(global_state).store_stats.spilled_bytes_total


def local_gpus() -> int:
    return get_accelerator_manager_for_resource("GPU").get_current_node_num_accelerators()
