"""Every use of a name that Ray does not publish, in a module for each feature.

Each module is imported on first use, so a name that Ray has dropped costs only its own feature.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "blocks": "StoredBlock dataset_of estimate_size rebatch stream_blocks with_context",
    "cluster_state": "local_gpus spilled_bytes",
    "executions": "Execution ExecutionHook",
    "train": "train_datasets train_rank",
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
