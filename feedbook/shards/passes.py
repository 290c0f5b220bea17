"""Decides in how many passes a split is sorted, and into how many buckets."""

import math
from dataclasses import dataclass

BUCKET_BYTES = 32 * 2**20
# Each run holds a piece of each bucket, so requests grow with the square of this number.
MAX_FANOUT = 1024
POSITION_BYTES = 32  # What sorting adds to each row.


@dataclass(frozen=True)
class Pass:
    """Each of ``ranges`` ranges of keys has ``runs`` tasks, which cut it into finer ranges."""

    ranges: int
    runs: int

    @property
    def tasks(self) -> int:
        return self.ranges * self.runs


@dataclass(frozen=True)
class Passes:
    """Every pass cuts each range of keys into ``fanout``. The last one's are the buckets."""

    count: int
    fanout: int

    @classmethod
    def for_size(cls, size: int, largest_bucket: int, num_shards: int | None = None) -> "Passes":
        """Buckets first grow in number, then in size. After that, passes are added."""
        fewest = math.ceil(size / largest_bucket)
        if fewest <= MAX_FANOUT:
            wanted = max(fewest, math.ceil(size / BUCKET_BYTES), num_shards or 1)
            return cls(1, min(MAX_FANOUT, wanted))
        count = 2
        while MAX_FANOUT**count < fewest:
            count += 1
        return cls(count, next(f for f in range(2, MAX_FANOUT + 1) if f**count >= fewest))

    @property
    def buckets(self) -> int:
        return self.fanout**self.count

    def each(self, first_runs: int) -> list[Pass]:
        """A task joins one piece from each of ``fanout`` runs, so it holds as much as they did."""
        return [
            Pass(self.fanout**number, math.ceil(first_runs / self.fanout**number))
            for number in range(self.count)
        ]

    def cuts(self, one: Pass, key_range: int) -> range:
        """The buckets at whose starts a pass cuts one of its ranges."""
        span = self.buckets // one.ranges
        return range(key_range * span, (key_range + 1) * span, span // self.fanout)[1:]
