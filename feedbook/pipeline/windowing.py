"""Decides which blocks form a window."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol, TypeVar


class _Sized(Protocol):
    @property
    def bytes(self) -> int: ...


Block = TypeVar("Block", bound=_Sized)


@dataclass(frozen=True)
class WindowSize:
    """With neither limit, everything is one window."""

    blocks: int | None = None
    bytes: int | None = None

    def cut(self, blocks: Iterable[Block]) -> Iterator[list[Block]]:
        """A window has at least one block, and otherwise stays within the limit."""
        window: list[Block] = []
        size = 0
        for block in blocks:
            if window and self.bytes and size + block.bytes > self.bytes:
                yield window
                window, size = [], 0
            window.append(block)
            size += block.bytes
            if len(window) == self.blocks:
                yield window
                window, size = [], 0
        if window:
            yield window
