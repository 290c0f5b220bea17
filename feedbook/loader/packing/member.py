"""The `blending.members.Member` that makes packed rows."""

import copy
import os
import threading
from collections.abc import Mapping
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from feedbook.formats.errors import ShardError
from feedbook.formats.scratch import Scratch
from feedbook.loader.arrays import Column, counting_up
from feedbook.loader.blending.members import Reader, Shuffler
from feedbook.loader.columns import Kinds
from feedbook.loader.held import Held
from feedbook.loader.packing import ids
from feedbook.loader.packing.documents import Documents, read_documents, scan_lengths
from feedbook.loader.packing.filling import Filling
from feedbook.loader.packing.layout import Segments, joined_and_cut, kept_whole
from feedbook.loader.packing.settings import Settings
from feedbook.loader.packing.units import Cuts, count_tokens, divide, piece_size, sizes_of
from feedbook.loader.source import Source, digest
from feedbook.loader.trace import origins_table
from feedbook.storage.threads import REMOTE_THREADS, in_threads, local_threads


class _Content(NamedTuple):
    """A unit's documents. A piece may lack the start of its first and the end of its last."""

    runs: list[Documents]
    lengths: np.ndarray  # As stored.
    skips: np.ndarray  # The tokens at each one's start that are in earlier pieces.
    sizes: np.ndarray  # Those that are in this unit, with the end token.


class PackedMember:
    def __init__(self, source: Source, settings: Settings) -> None:
        self.source, self._settings = source, settings
        self._types, length = settings.number_types(source.schema), settings.length
        columns = [pa.field(name, pa.list_(kind, length)) for name, kind in self._types.items()]
        self.schema = pa.schema([*columns, *ids.id_fields(length)])
        self.fingerprint = digest(
            [source.data_fingerprint, source.split_fingerprint, settings.essence()]
        )
        token_bytes = sum(max(1, kind.bit_width // 8) for kind in self._types.values())
        self._piece = piece_size(length, token_bytes)
        self._cuts: dict[int, Cuts] = {}
        self._scanning: dict[tuple[int, int], threading.Lock] = {}
        threads = REMOTE_THREADS // 4 if source.is_remote else local_threads()
        self._group_sizes = count_tokens(source, settings.has_eos, settings.use_statistics, threads)
        self._units = units = divide(self._group_sizes, length, self._piece)
        self.tokens: int | None = int(units.size.sum())
        if not self.tokens:
            raise ValueError(f"There are no tokens to pack in {source.groups.files[0].path}.")
        self.pieces = np.unique(units.first_group, return_counts=True)[1]
        self.unit_rows = -(-units.size // length)
        if not settings.split_documents:
            counted = in_threads(self._count_rows, range(len(units.size)), threads)
            self.unit_rows = np.array(counted, np.int64)
        self.unit_bytes = self.unit_rows * (length * token_bytes + length // 8)
        self.largest_bytes = int(self.unit_bytes.max())

    def reading_from(self, source: Source) -> "PackedMember":
        """A copy for the same data, opened another way."""
        other = copy.copy(self)
        other.source = source
        return other

    def reader(self, schema: pa.Schema, kinds: Kinds) -> Reader:
        types = {name: kinds.template[name].values.dtype for name in self._types}
        return partial(self._load, types, ids.SEGMENT_IDS in schema.names, Scratch())

    def origins(self, unit: int, rows: np.ndarray, shuffler: Shuffler) -> pa.Table:
        content = self._read(unit, Scratch())
        segments = self._lay_out(content, shuffler)
        chosen, counts = segments.in_rows(rows)
        document = segments.document[chosen]
        paths = np.repeat([run.file.path for run in content.runs], self._counts(content))
        file_rows = np.concatenate(
            [run.start + np.arange(len(run.lengths)) for run in content.runs]
        )
        return origins_table(
            np.repeat(np.arange(len(rows)), counts),
            paths[document],
            file_rows[document],
            segment=counting_up(counts) + 1,
            offset=content.skips[document] + segments.offset[chosen],
            tokens=segments.size[chosen],
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_scanning": {}, "_cuts": dict(self._cuts)}

    @staticmethod
    def _counts(content: _Content) -> list[int]:
        return [len(run.lengths) for run in content.runs]

    def _count_rows(self, unit: int) -> int:
        return self._lay_out(self._read(unit, Scratch()), np.arange).rows

    def _lay_out(self, content: _Content, shuffler: Shuffler) -> Segments:
        arrange = joined_and_cut if self._settings.split_documents else kept_whole
        return arrange(content.sizes, shuffler(len(content.sizes)), self._settings.length)

    def _load(
        self,
        types: Mapping[str, np.dtype],
        wants_ids: bool,
        scratch: Scratch,
        unit: int,
        rows: np.ndarray,
        shuffler: Shuffler,
    ) -> Held:
        content, length = self._read(unit, scratch), self._settings.length
        segments = self._lay_out(content, shuffler)
        chosen, counts = segments.in_rows(rows)
        segments = Segments(*(one[chosen] for one in segments))
        arrays = ids.marks(segments.size, counts, length)
        if wants_ids:
            (arrays,) = ids.with_ids([arrays], length)
        offsets = content.skips[segments.document] + segments.offset
        filling = Filling.of(content.lengths, segments._replace(offset=offsets), counts, length)
        for name, dtype in types.items():
            parts = [run.values[name].astype(dtype, copy=False) for run in content.runs]
            values = parts[0] if len(parts) == 1 else np.concatenate(parts)
            arrays[name] = filling.apply(values, *self._settings.fillers(name)).reshape(-1, length)
        return Held({name: Column(values) for name, values in arrays.items()}, {})

    def _read(self, unit: int, scratch: Scratch) -> _Content:
        first, end, piece, _ = (int(one[unit]) for one in self._units)
        if piece >= 0:
            return self._read_piece(first, piece, scratch)
        groups, runs = self.source.groups, []
        for number, members in groupby(range(first, end), groups.file.__getitem__):
            own = list(members)
            start = int(groups.start[own[0]])
            stop = start + int(groups.rows[own].sum())
            runs.append(read_documents(self.source, groups.files[number], start, stop, scratch))
            self._check_count(own, sizes_of(runs[-1].lengths, self._settings.has_eos))
        lengths = np.concatenate([run.lengths for run in runs])
        sizes = sizes_of(lengths, self._settings.has_eos)
        return _Content(runs, lengths, np.zeros_like(lengths), sizes)

    def _read_piece(self, group: int, piece: int, scratch: Scratch) -> _Content:
        groups, cuts = self.source.groups, self._cuts_of(group)
        (first, last), (skip, kept) = (one[piece : piece + 2].tolist() for one in cuts)
        start, stop = (int(groups.start[group]) + row for row in (first, last + (kept > 0)))
        if start == stop:  # A document that is kept whole covers all of the piece.
            return _Content([], *np.zeros((3, 0), np.int64))
        run = read_documents(self.source, groups.files[groups.file[group]], start, stop, scratch)
        sizes, skips = sizes_of(run.lengths, self._settings.has_eos).copy(), run.lengths * 0
        if kept:
            sizes[-1] = kept
        skips[0] = skip
        return _Content([run], run.lengths, skips, sizes - skips)

    def _cuts_of(self, group: int) -> Cuts:
        """Footers do not say where in a group a token is, so it is read through once."""
        # A fork has locks of its own, as it may have inherited one that is held.
        with self._scanning.setdefault((os.getpid(), group), threading.Lock()):
            if group not in self._cuts:
                sizes = sizes_of(scan_lengths(self.source, group), self._settings.has_eos)
                self._check_count([group], sizes)
                self._cuts[group] = Cuts.of(sizes, self._piece, self._settings.split_documents)
        return self._cuts[group]

    def _check_count(self, groups: list[int], sizes: np.ndarray) -> None:
        if (found := sizes.sum()) != (expected := self._group_sizes[groups].sum()):
            file = self.source.groups.files[self.source.groups.file[groups[0]]]
            raise ShardError(
                f"{file.path}: it has {found:,} tokens where its footer says {expected:,}. If it "
                "has not changed since it was opened, pass use_statistics=False."
            )
