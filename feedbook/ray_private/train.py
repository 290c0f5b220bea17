"""What a worker of Ray Train knows about itself."""

from contextlib import suppress
from typing import Any

from feedbook.ray_private.support import needed_by


def train_datasets() -> list[str] | None:
    """Within a worker of Ray Train, the names of the trainer's datasets, if Ray tells them."""
    with suppress(ImportError, AttributeError):
        if session := _train_v1_session():
            return sorted(session.dataset_shard or ())
        from ray.train.v2._internal.execution.context import get_train_context

        provider = get_train_context().dataset_shard_provider
        is_older = hasattr(provider, "_dataset_iterators")
        return sorted(provider._dataset_iterators if is_older else provider._dataset_names)
    return None


@needed_by("Finding a Loader's rank under Ray Train, without rank= and world_size=,")
def train_rank() -> tuple[int, int] | None:
    """Within a worker of Ray Train, its rank and the world size.

    The public call says 0 of 1 outside a worker of version 1, and may raise inside one.
    """
    from ray.train.v2.api.train_fn_utils import get_context

    if session := _train_v1_session():
        return session.world_rank, session.world_size
    try:
        return get_context().get_world_rank(), get_context().get_world_size()
    except RuntimeError:
        return None


def _train_v1_session() -> Any:
    try:
        from ray.train._internal.session import get_session
    except ModuleNotFoundError:  # A release without version 1.
        return None
    session = get_session()  # A trial of Tune has one too, without a rank.
    return session if getattr(session, "world_rank", None) is not None else None
