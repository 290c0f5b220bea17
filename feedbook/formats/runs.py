"""Finds a range of rows among consecutive runs, such as files or row groups."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise


def overlaps(lengths: Sequence[int], start: int, stop: int) -> Iterator[tuple[int, int, int]]:
    """``(index, skip, take)`` for each of the consecutive runs that the range reaches into."""
    for index, (first, end) in enumerate(pairwise(accumulate(lengths, initial=0))):
        if (take := min(stop, end) - max(start, first)) > 0:
            yield index, max(start - first, 0), take
