"""What a worker of Ray Train knows about itself."""

from typing import Any


def train_datasets() -> list[str]:
    """Within a worker of Ray Train, the names of the trainer's datasets."""
    from ray.train.v2._internal.execution.context import get_train_context

    if session := _train_v1_session():
        return sorted(session.dataset_shard or ())
    return sorted(get_train_context().dataset_shard_provider._dataset_names)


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
    from ray.train._internal.session import get_session

    session = get_session()  # A trial of Tune has one too, without a rank.
    return session if getattr(session, "world_rank", None) is not None else None
