"""An external sort of one split: parts become sorted runs, and the runs' buckets become shards."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feedbook.formats.columns import bytes_in, conform_table, offsets_of, plain_schema, value_bytes
from feedbook.formats.errors import ShardError
from feedbook.formats.ipc import serialize
from feedbook.formats.parquet.write import write_parquet
from feedbook.formats.tfrecord import features, framing, wire
from feedbook.formats.tfrecord.encode import encode
from feedbook.formats.tfrecord.file import write_tfrecord
from feedbook.shards import keys, layout
from feedbook.shards.expressions import overlaps
from feedbook.shards.manifest import Manifest, Shard, Split
from feedbook.shards.sources import Part, load_table
from feedbook.shards.workers import Threads
from feedbook.storage import Folder

BUCKET_BYTES = 32 * 2**20
MAX_BUCKETS = 1024  # Each run holds a piece of each bucket, so past this buckets grow instead.
_ENCODE_BYTES = 2 * 2**20  # Small enough for the processor's cache.
_SAMPLES_PER_PART = 32


@dataclass(frozen=True)
class _Run:
    """A file with one table for each bucket. Each table's last column is the sort position."""

    name: str
    rows: np.ndarray
    offsets: np.ndarray
    value_bytes: int


@dataclass(frozen=True)
class _Bucket:
    pieces: list[tuple[str, int, int]]  # A run, an offset and a length.
    skip: int
    take: int


@dataclass(frozen=True)
class SplitSorter:
    """Only sizes and checksums come back from its tasks."""

    manifest: Manifest
    declared: features.Declared
    key: str
    split: str
    staging: Folder
    work: Folder
    bucket_bytes: int = BUCKET_BYTES

    def build(self, parts: list[Part], num_shards: int | None, workers: Threads) -> Split:
        rows = sum(part.rows for part in parts)
        size = sum(part.bytes for part in parts) + 32 * rows
        needed = math.ceil(size / min(BUCKET_BYTES, self.bucket_bytes))
        buckets = min(MAX_BUCKETS, max(needed, num_shards or 1))
        edges = self._edges(parts, buckets, workers)
        count = min(len(parts), max(buckets, workers.count()))
        # Neighbouring parts may share a page of the input, so they go to the same run.
        shares = [
            parts[len(parts) * i // count : len(parts) * (i + 1) // count] for i in range(count)
        ]
        runs = workers.run(
            "sorting", [partial(self._run, i, share, edges) for i, share in enumerate(shares)]
        )
        stored_bytes = sum(run.value_bytes for run in runs)
        shards = num_shards or layout.shard_count(stored_bytes, rows)
        group_rows = layout.rows_per_group(stored_bytes, rows, self.manifest.format)
        bucket_rows = np.sum([run.rows for run in runs], axis=0).tolist()
        writes = []
        for index, (start, stop) in enumerate(pairwise(layout.shard_boundaries(rows, shards))):
            name = layout.shard_name(
                self.manifest.name, self.split, self.manifest.format, index, shards
            )
            sources = [_bucket(runs, *overlap) for overlap in overlaps(bucket_rows, start, stop)]
            writes.append(partial(self._write, name, sources, group_rows))
        return Split(stored_bytes, workers.run("writing shards", writes))

    def _edges(self, parts: list[Part], buckets: int, workers: Threads) -> list[bytes]:
        """The sort positions between buckets. Hashes are even, and plain keys need a sample."""
        if self.manifest.shuffle or buckets == 1:
            return [(2**128 * index // buckets).to_bytes(16) for index in range(1, buckets)]
        samples = workers.run("sampling keys", [partial(self._sample, part) for part in parts])
        weighted = sorted(one for sample in samples for one in sample)
        reached = np.cumsum([weight for _, weight in weighted])
        cuts = np.searchsorted(reached, reached[-1] * np.arange(1, buckets) / buckets)
        return [weighted[cut][0] for cut in cuts]

    def _sample(self, part: Part) -> list[tuple[bytes, float]]:
        chosen = np.random.default_rng(0).integers(part.rows, size=_SAMPLES_PER_PART)
        places = self._positions(self._load(part).take(chosen)).to_pylist()
        return [(place, part.bytes + part.rows) for place in places]

    def _load(self, part: Part) -> pa.Table:
        return conform_table(part.load(), plain_schema(self.manifest.schema))

    def _positions(self, table: pa.Table) -> pa.Array:
        column = table[self.key].combine_chunks()
        if pc.count(column, "only_null").as_py():
            raise keys.null_key(self.key)
        return keys.positions(self.split, column, self.manifest.shuffle)

    def _run(self, number: int, parts: list[Part], edges: list[bytes]) -> _Run:
        table = pa.concat_tables(map(self._load, parts))
        places, size = self._positions(table), 0
        for batch in table.to_batches():
            features.check_declared(batch.to_struct_array(), self.declared)
            size += 0 if self.manifest.features else sum(map(value_bytes, batch.columns))
        if node := self.manifest.features:
            step = max(1, _ENCODE_BYTES * len(table) // max(1, bytes_in(table)))
            records = [framing.frame(encode(batch, node)) for batch in table.to_batches(step)]
            size = sum(int(wire.sizes(one).sum()) for one in records) - framing.FRAME_BYTES * len(
                table
            )
            table = pa.table([pa.chunked_array(records), table[self.key]], ["", self.key])
        table = _sorted(table.append_column("position", places))
        places = table.columns[-1]
        cuts = [
            0,
            *(bisect_left(places, e, key=lambda one: one.as_py()) for e in edges),
            len(table),
        ]
        name, sizes = f"{self.split}-{number}", []
        with self.work.writing(name) as path, open(path, "wb") as file:
            for start, stop in pairwise(cuts):
                sizes.append(file.write(serialize(table[start:stop])) if stop > start else 0)
        return _Run(name, np.diff(cuts), offsets_of(np.array(sizes)), size)

    def _write(self, name: str, buckets: list[_Bucket], group_rows: int) -> Shard:
        groups = _regroup(map(self._merge, buckets), group_rows)
        with self.staging.writing(name) as path:
            if self.manifest.features:
                return write_tfrecord(path, name, (group.column(0) for group in groups))
            last = len(self.manifest.schema)
            with_firsts = ((g.column(last)[0].as_py(), g.remove_column(last)) for g in groups)
            return write_parquet(path, name, plain_schema(self.manifest.schema), with_firsts)

    def _merge(self, bucket: _Bucket) -> pa.Table:
        table = _sorted(pa.concat_tables(load_table(self.work, *piece) for piece in bucket.pieces))
        places = table.columns[-1]
        if (row := pc.index(pc.equal(places[1:], places[:-1]), True).as_py()) >= 0:
            key = table.column(table.column_names.index(self.key))[row].as_py()
            raise ShardError(
                f"The key {key!r} of column {self.key!r} is a duplicate in {self.split!r}."
            )
        return table.slice(bucket.skip, bucket.take)


def _bucket(runs: list[_Run], index: int, skip: int, take: int) -> _Bucket:
    pieces = [
        (run.name, int(run.offsets[index]), int(run.offsets[index + 1] - run.offsets[index]))
        for run in runs
        if run.rows[index]
    ]
    return _Bucket(pieces, skip, take)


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
