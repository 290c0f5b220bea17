"""Finds the sort positions at which buckets begin."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Edge = Callable[[int], bytes]  # From a bucket's number to its first position.

_SAMPLES_IN_ALL = 2**24
_SAMPLES_PER_BUCKET = (16, 128)  # Least and most. With 16, a bucket can be 3 times the mean.
_JOINED = 1024  # An array of its own costs more than the few samples in it.


def even_edges(buckets: int) -> Edge:
    """Hashes are even, so they need no sample."""
    return lambda bucket: (2**128 * bucket // buckets).to_bytes(16)


def samples_per_run(buckets: int, runs: int) -> int:
    per_bucket = np.clip(_SAMPLES_IN_ALL // buckets, *_SAMPLES_PER_BUCKET)
    return -(-int(per_bucket) * buckets // runs)


def sampled_edges(
    samples: Iterable[tuple[int, pa.Array]], run_bytes: np.ndarray, buckets: int
) -> Edge:
    """From equally many positions of each run, which come with its number and in any order."""
    runs, joined, loose = [], list[pa.Array](), []
    for run, places in samples:
        runs.append(run)
        loose.append(places)
        if len(loose) == _JOINED:
            joined, loose = [*joined, pa.concat_arrays(loose)], []
    places = pa.chunked_array(joined + loose)
    order = pc.sort_indices(places).to_numpy()
    reached = np.cumsum(run_bytes[runs][order // (len(places) // len(runs))], dtype=float)
    firsts = places.take(
        order[np.searchsorted(reached, reached[-1] * np.arange(buckets) / buckets)]
    )
    return lambda bucket: firsts[bucket].as_py()
