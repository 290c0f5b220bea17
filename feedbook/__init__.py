"""The handbook for feeding models with Ray Data, and a small library for what Ray Data lacks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from feedbook import shards
    from feedbook.integrations.ray_train import DataConfig, get_dataset_shard
    from feedbook.loader import Loader, Mix, Packed, Rows
    from feedbook.pipeline import Pipeline
    from feedbook.profiling import Profiler, profile
    from feedbook.storage.retry import RetryPolicy

# Each name is imported on first use, so that `import feedbook` does not load Ray.
_HOMES = {
    "DataConfig": "integrations.ray_train",
    "Loader": "loader",
    "Mix": "loader",
    "Packed": "loader",
    "Pipeline": "pipeline",
    "Profiler": "profiling",
    "RetryPolicy": "storage.retry",
    "Rows": "loader",
    "get_dataset_shard": "integrations.ray_train",
    "profile": "profiling",
}
__all__ = [
    "DataConfig",
    "Loader",
    "Mix",
    "Packed",
    "Pipeline",
    "Profiler",
    "RetryPolicy",
    "Rows",
    "get_dataset_shard",
    "profile",
    "shards",
]


def __getattr__(name: str) -> Any:
    if name == "shards":
        return import_module("feedbook.shards")
    if name not in _HOMES:
        raise AttributeError(f"module 'feedbook' has no attribute {name!r}")
    return getattr(import_module(f"feedbook.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
