"""The driver's side of the external sort of one split: it names the tasks, and sees no rows.

Parts become sorted runs, which are cut by key. Further passes cut them finer, until one range of
keys, a bucket, fits in a task's memory. The buckets then become shards.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from feedbook.shards import edges, layout
from feedbook.shards.manifest import Shard, Split, lists_groups_apart
from feedbook.shards.parts import Parts
from feedbook.shards.passes import Pass, Passes
from feedbook.shards.steps import Pieces, Run, Steps
from feedbook.shards.workers import Workers
from feedbook.storage import Folder


@dataclass(frozen=True)
class SplitSorter:
    steps: Steps
    parts: Parts
    passes: Passes
    work: Folder
    workers: Workers

    def build(self, num_shards: int | None) -> Split:
        cuts = self.parts.cuts(max(self.passes.buckets, self.workers.count()))
        edge, passes = self._edges(cuts), self.passes.each(len(cuts) - 1)
        stored_bytes = 0
        for number, one in enumerate(passes):
            self._folder(number).create()
            calls = self._divisions(number, passes, edge) if number else self._runs(cuts, one, edge)
            verb = f"sorting, pass {number + 1}" if number else "sorting"
            rows = np.zeros((one.ranges, self.passes.fanout), np.int64)
            for task, run in self.workers.run(verb, calls, one.tasks):
                rows[task // one.runs] += run.rows
                stored_bytes += run.value_bytes
            (self._folder(number - 1) if number else self.work / "input").delete()
        return self._write(rows.ravel(), passes[-1], stored_bytes, num_shards)

    def _folder(self, number: int) -> Folder:
        return self.work / f"pass-{number}"

    def _edges(self, cuts: np.ndarray) -> edges.Edge:
        buckets, runs = self.passes.buckets, len(cuts) - 1
        if self.steps.manifest.shuffle or buckets == 1:
            return edges.even_edges(buckets)
        count = edges.samples_per_run(buckets, runs)
        calls = (partial(self.steps.sample, self.parts.loads(*c), count) for c in _pairs(cuts))
        samples = self.workers.run("sampling keys", calls, runs)
        return edges.sampled_edges(samples, self.parts.sizes_between(cuts), buckets)

    def _runs(self, cuts: np.ndarray, one: Pass, edge: edges.Edge) -> Iterator[Callable[[], Run]]:
        folder, firsts = self._folder(0), list(map(edge, self.passes.cuts(one, 0)))
        for run, share in enumerate(_pairs(cuts)):
            yield partial(self.steps.sort, self.parts.loads(*share), firsts, folder, (0, run))

    def _divisions(
        self, number: int, passes: list[Pass], edge: edges.Edge
    ) -> Iterator[Callable[[], Run]]:
        earlier, one = passes[number - 1 : number + 1]
        source, target = self._folder(number - 1), self._folder(number)
        for key_range in range(one.ranges):
            wider, piece = divmod(key_range, self.passes.fanout)
            firsts = list(map(edge, self.passes.cuts(one, key_range)))
            for run in range(one.runs):
                # Runs far apart, because sorted input has a range's rows in neighbouring ones.
                pieces = Pieces(source, wider, range(run, earlier.runs, one.runs), piece)
                yield partial(self.steps.divide, pieces, firsts, target, (key_range, run))

    def _write(
        self, bucket_rows: np.ndarray, last: Pass, stored_bytes: int, num_shards: int | None
    ) -> Split:
        manifest, rows = self.steps.manifest, self.parts.rows
        count = num_shards or layout.shard_count(stored_bytes, rows)
        group_rows = layout.rows_per_group(stored_bytes, rows, manifest.format)
        apart = lists_groups_apart(rows // group_rows, len(manifest.schema))
        folder, ends = self._folder(self.passes.count - 1), np.cumsum(bucket_rows)

        def buckets_of(start: int, stop: int) -> Iterator[tuple[Pieces, int, int]]:
            while start < stop:
                bucket = int(np.searchsorted(ends, start, "right"))
                key_range, piece = divmod(bucket, self.passes.fanout)
                end = int(ends[bucket])
                skip, take = start - end + int(bucket_rows[bucket]), min(stop, end) - start
                yield Pieces(folder, key_range, range(last.runs), piece), skip, take
                start += take

        def writes() -> Iterator[Callable[[], Shard]]:
            for index, span in enumerate(pairwise(layout.shard_boundaries(rows, count))):
                split = self.steps.split
                name = layout.shard_name(manifest.name, split, manifest.format, index, count)
                yield partial(self.steps.write, name, list(buckets_of(*span)), group_rows, apart)

        written = dict(self.workers.run("writing shards", writes(), count))
        return Split(stored_bytes, [written[index] for index in range(count)], apart)


def _pairs(cuts: np.ndarray) -> Iterator[tuple[int, int]]:
    return pairwise(map(int, cuts))
