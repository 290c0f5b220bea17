"""Finds out which of how many workers this process is."""

import os
import sys
from contextlib import suppress

from feedbook.values import whole_number


def find_rank(rank: int | None, world_size: int | None) -> tuple[int, int]:
    """What is not given comes from Ray Train, Torch's process group or torchrun, in that order."""
    if rank is None or world_size is None:
        found_rank, found_size = _surroundings()
        if rank is None and world_size not in (None, 1, found_size):
            raise ValueError(f"world_size is {world_size!r}, so give the rank too.")
        rank = (0 if world_size == 1 else found_rank) if rank is None else rank
        world_size = found_size if world_size is None else world_size
    rank, world_size = whole_number("rank", rank, 0), whole_number("world_size", world_size)
    if rank >= world_size:
        raise ValueError(f"rank must be below world_size, which is {world_size}, not {rank}.")
    return rank, world_size


def _surroundings() -> tuple[int, int]:
    if train := sys.modules.get("ray.train"):
        with suppress(RuntimeError, DeprecationWarning):  # Raised outside a worker, and in Tune.
            context = train.get_context()
            return context.get_world_rank(), context.get_world_size()
    group = sys.modules.get("torch.distributed")
    if group and group.is_available() and group.is_initialized():
        return group.get_rank(), group.get_world_size()
    if "RANK" in os.environ and "WORLD_SIZE" in os.environ:
        return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    return 0, 1
