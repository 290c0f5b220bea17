"""Works out what a build on a cluster will take, from the size of its data alone."""

import math
from dataclasses import dataclass

from feedbook.shards import layout
from feedbook.shards.passes import POSITION_BYTES, Passes
from feedbook.shards.workers import DEFAULT_BUFFER_BYTES, SMALLEST_BUFFER_BYTES, RayTasks
from feedbook.values import whole_number

_READS_OF_A_PIECE = 2  # Its offsets, and then its rows.
_LARGEST_BYTES = 2**60


@dataclass(frozen=True)
class Plan:
    """The work of one split's build, after the dataset that gives its rows has run.

    Attributes:
        passes: How often every row is written to a working file and read back, in the sort.
        buckets: The ranges of keys that are each sorted in memory.
        bucket_bytes: A bucket's mean size. A task needs about four times as much memory.
        shards: The files in the result.
        tasks: Ray tasks that sort or write.
        requests: About how many ranged reads the sort makes. Writes are one for each task.
    """

    passes: int
    buckets: int
    bucket_bytes: int
    shards: int
    tasks: int
    requests: int


def plan(num_bytes: int, rows: int, *, buffer_bytes: int = DEFAULT_BUFFER_BYTES) -> Plan:
    """What `build` would do with a Ray dataset of this size. It needs neither data nor Ray.

    Args:
        num_bytes: The size of the split's values in memory, without compression.
        rows: Its number of rows.
        buffer_bytes: As for `build`.

    >>> from feedbook import shards
    >>> terabyte = shards.plan(10**12, 10**8)
    >>> terabyte.passes, terabyte.shards
    (2, 1024)
    """
    num_bytes, rows = whole_number("num_bytes", num_bytes), whole_number("rows", rows)
    buffer_bytes = whole_number("buffer_bytes", buffer_bytes, minimum=SMALLEST_BUFFER_BYTES)
    if (size := num_bytes + POSITION_BYTES * rows) > _LARGEST_BYTES:
        raise ValueError(f"A split can have {_LARGEST_BYTES:,} bytes at most, not {size:,}.")
    passes = Passes.for_size(size, RayTasks.largest_bucket(buffer_bytes))
    each, shards = passes.each(passes.buckets), layout.shard_count(num_bytes, rows)
    sorting_tasks = sum(one.tasks for one in each)
    # A bucket that lies across the border of two shards is read for both.
    pieces = sorting_tasks * passes.fanout + (shards - 1) * each[-1].runs
    return Plan(
        passes=passes.count,
        buckets=passes.buckets,
        bucket_bytes=math.ceil(size / passes.buckets),
        shards=shards,
        tasks=sorting_tasks + shards,
        requests=_READS_OF_A_PIECE * pieces,
    )
