"""Turns blocks into the batches and rows that a consumer asked for."""

from collections.abc import Iterable, Iterator
from typing import Any

from ray.data.block import Block, BlockAccessor

from feedbook.ray_private.blocks import rebatch
from feedbook.values import whole_number

_FORMATS = ("numpy", "pandas", "pyarrow")


def check_batching(batch_size: int | None, batch_format: str) -> int | None:
    if batch_format not in _FORMATS:
        raise ValueError(f"batch_format must be one of {_FORMATS}, not {batch_format!r}.")
    return None if batch_size is None else whole_number("batch_size", batch_size)


def to_batches(
    blocks: Iterable[Block], batch_size: int | None, batch_format: str, drop_last: bool
) -> Iterator[Any]:
    for batch in rebatch(blocks, batch_size, drop_last):
        yield BlockAccessor.for_block(batch).to_batch_format(batch_format)


def to_rows(blocks: Iterable[Block]) -> Iterator[dict[str, Any]]:
    for block in blocks:
        yield from BlockAccessor.for_block(block).iter_rows(public_row_format=True)
