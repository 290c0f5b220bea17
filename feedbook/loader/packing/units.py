"""Counts the tokens in each row group, and divides the groups into units."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from feedbook.loader.packing.documents import scan_lengths
from feedbook.loader.source import Source
from feedbook.storage.threads import in_threads

_ENOUGH_ROWS = 256  # Only a unit's last row is short, so this many keep padding well under 1%.
_PIECE_BYTES = 2**23
_FEWEST_ROWS = 32  # In a piece, however long the rows are.


class Units(NamedTuple):
    """An entry for each. One that has several groups is never a piece."""

    first_group: np.ndarray
    end_group: np.ndarray
    piece: np.ndarray  # Which of its group's pieces it is. -1 if the groups are whole.
    size: np.ndarray  # In tokens, with end tokens.


def count_tokens(source: Source, has_eos: bool, use_statistics: bool, threads: int) -> np.ndarray:
    """The size of each group. It is read only if its footer does not tell, or a split cuts it."""
    groups, name = source.groups, source.schema.names[0]
    sizes = np.full(len(groups), -1)
    for number, members in groupby(range(len(groups)), groups.file.__getitem__):
        file, own = groups.files[number], np.array(list(members))
        if not use_statistics or (counts := file.list_counts(name)) is None:
            continue
        stored = np.searchsorted(np.cumsum(file.group_rows), groups.start[own], side="right")
        tokens, documents = counts[stored].T
        is_told = (np.asarray(file.group_rows)[stored] == groups.rows[own]) & (documents > 0)
        sizes[own[is_told]] = (tokens + has_eos * documents)[is_told]

    def by_reading(group: int) -> int:
        return int(sizes_of(scan_lengths(source, group), has_eos).sum())

    (unknown,) = (sizes < 0).nonzero()
    sizes[unknown] = in_threads(by_reading, unknown.tolist(), threads)
    return sizes


def sizes_of(lengths: np.ndarray, has_eos: bool) -> np.ndarray:
    """An empty document gets no end token."""
    return lengths + (lengths > 0) if has_eos else lengths


def piece_size(length: int, token_bytes: int) -> int:
    """A whole number of rows, so that cutting a group into pieces adds no padding."""
    return max(_FEWEST_ROWS, _PIECE_BYTES // (token_bytes * length)) * length


def divide(group_sizes: np.ndarray, length: int, piece: int) -> Units:
    units = _units(group_sizes.tolist(), min(_ENOUGH_ROWS * length, piece), piece)
    return Units(*np.array(list(units), np.int64).reshape(-1, len(Units._fields)).T)


def _units(sizes: list[int], enough: int, piece: int) -> Iterator[tuple[int, int, int, int]]:
    first = gathered = 0
    for group, size in enumerate(sizes):
        if gathered and gathered + size > 2 * piece:
            yield first, group, -1, gathered
            first, gathered = group, 0
        gathered += size
        if size > 2 * piece:
            for number, skip in enumerate(range(0, size, piece)):
                yield group, group + 1, number, min(piece, size - skip)
        elif gathered >= enough:
            yield first, group + 1, -1, gathered
        else:
            continue
        first, gathered = group + 1, 0
    if gathered:
        yield first, len(sizes), -1, gathered


class Cuts(NamedTuple):
    """Where each piece of a group starts, and then where the group ends."""

    document: np.ndarray
    offset: np.ndarray  # Within the document.

    @classmethod
    def of(cls, sizes: np.ndarray, piece: int, split_documents: bool) -> "Cuts":
        starts = np.concatenate([[0], np.cumsum(sizes)])
        places = np.append(np.arange(0, starts[-1], piece), starts[-1])
        document = np.searchsorted(starts, places, side="right") - 1
        return cls(document, (places - starts[document]) * split_documents)
