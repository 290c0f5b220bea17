"""What the tasks of a build do. Each can be repeated, and returns only sizes and checksums."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feedbook.formats.columns import bytes_in, conform_table, plain_schema, value_bytes
from feedbook.formats.errors import ShardError
from feedbook.formats.parquet.write import write_parquet
from feedbook.formats.tfrecord import features, framing, wire
from feedbook.formats.tfrecord.encode import encode
from feedbook.formats.tfrecord.file import write_tfrecord
from feedbook.shards import keys
from feedbook.shards.manifest import Manifest, Shard, store_groups_apart
from feedbook.shards.parts import Load
from feedbook.shards.pieces import read_pieces, write_pieces
from feedbook.storage import Folder
from feedbook.storage.threads import in_threads

_ENCODE_BYTES = 2 * 2**20  # Small enough for the processor's cache.
RunNumber = tuple[int, int]  # A range of keys, and a run within it.


@dataclass(frozen=True)
class Run:
    """A working file with a piece for each range of keys. The last column is the sort position."""

    rows: np.ndarray
    value_bytes: int = 0


@dataclass(frozen=True)
class Pieces:
    """The same piece of several runs."""

    folder: Folder
    key_range: int
    runs: range
    piece: int

    def load_sorted(self) -> pa.Table:
        def read(run: int) -> list[pa.Table]:
            name = _file_name((self.key_range, run))
            return read_pieces(self.folder, name, self.piece, self.piece + 1)

        if self.folder.is_local:
            found = list(map(read, self.runs))
        else:
            found = in_threads(read, self.runs, self.folder.threads)
        if tables := list(chain.from_iterable(found)):
            return _sorted(pa.concat_tables(tables))
        return pa.table({"position": pa.array([], pa.binary())})


@dataclass(frozen=True)
class Steps:
    manifest: Manifest
    declared: features.Declared
    key: str
    split: str
    staging: Folder

    def sample(self, loads: list[Load], count: int) -> pa.Array:
        table = self._load(loads)
        chosen = np.random.default_rng(0).integers(len(table), size=count)
        return self._positions(table.select([self.key]).take(chosen))

    def sort(self, loads: list[Load], edges: list[bytes], to: Folder, number: RunNumber) -> Run:
        """Check, encode and sort some of the input."""
        table = self._load(loads)
        places, size = self._positions(table), 0
        for batch in table.to_batches():
            features.check_declared(batch.to_struct_array(), self.declared)
            size += 0 if self.manifest.features else sum(map(value_bytes, batch.columns))
        if node := self.manifest.features:
            step = max(1, _ENCODE_BYTES * len(table) // max(1, bytes_in(table)))
            records = [framing.frame(encode(batch, node)) for batch in table.to_batches(step)]
            framed_size = sum(int(wire.sizes(one).sum()) for one in records)
            size = framed_size - framing.FRAME_BYTES * len(table)
            table = pa.table([pa.chunked_array(records), table[self.key]], ["", self.key])
        table = _sorted(table.append_column("position", places))
        return Run(_store(table, edges, to, number), size)

    def divide(self, pieces: Pieces, edges: list[bytes], to: Folder, number: RunNumber) -> Run:
        return Run(_store(pieces.load_sorted(), edges, to, number))

    def write(
        self, name: str, buckets: list[tuple[Pieces, int, int]], group_rows: int, apart: bool
    ) -> Shard:
        """Each bucket comes with the rows of it to skip and to take."""
        tables = (self._bucket(pieces).slice(skip, take) for pieces, skip, take in buckets)
        groups = _regroup(tables, group_rows)
        with self.staging.writing(name) as path:
            if self.manifest.features:
                shard = write_tfrecord(path, name, (group.column(0) for group in groups))
            else:
                last = len(self.manifest.schema)
                with_firsts = ((g.column(last)[0].as_py(), g.remove_column(last)) for g in groups)
                shard = write_parquet(path, name, plain_schema(self.manifest.schema), with_firsts)
        return store_groups_apart(self.staging, shard) if apart else shard

    def _load(self, loads: list[Load]) -> pa.Table:
        schema = plain_schema(self.manifest.schema)
        return pa.concat_tables(conform_table(part, schema) for load in loads for part in load())

    def _positions(self, table: pa.Table) -> pa.Array:
        column = table[self.key].combine_chunks()
        if pc.count(column, "only_null").as_py():
            raise keys.null_key(self.key)
        return keys.positions(self.split, column, self.manifest.shuffle)

    def _bucket(self, pieces: Pieces) -> pa.Table:
        table = pieces.load_sorted()
        places = table.columns[-1]
        if (row := pc.index(pc.equal(places[1:], places[:-1]), True).as_py()) >= 0:
            key = table.column(table.column_names.index(self.key))[row].as_py()
            raise ShardError(
                f"The key {key!r} of column {self.key!r} is a duplicate in {self.split!r}."
            )
        return table


def _file_name(number: RunNumber) -> str:
    return "-".join(map(str, number))


def _store(table: pa.Table, edges: list[bytes], folder: Folder, number: RunNumber) -> np.ndarray:
    """Write a sorted table as a run, and return the rows in each piece."""
    places = table.columns[-1]
    inner = (bisect_left(places, edge, key=lambda place: place.as_py()) for edge in edges)
    cuts = [0, *inner, len(table)]
    pieces = (table[start:stop] for start, stop in pairwise(cuts))
    write_pieces(folder, _file_name(number), len(cuts) - 1, pieces)
    return np.diff(cuts)


def _sorted(table: pa.Table) -> pa.Table:
    return table.take(keys.sorting_indices(table.columns[-1].combine_chunks()))


def _regroup(tables: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    held = None
    for table in tables:
        held = table if held is None else pa.concat_tables([held, table])
        while len(held) >= rows:
            yield held[:rows]
            held = held[rows:]
    if held:
        yield held
