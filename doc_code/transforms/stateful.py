"""State in a class lasts across batches, and starts afresh with each pass."""

import ray


class CachedLookup:
    def __init__(self, rate):
        self.rate = rate
        self.cache = {}

    def __call__(self, row):
        key = row["id"] % 5
        missed = key not in self.cache
        if missed:
            self.cache[key] = key * self.rate  # stands for a slow request
        return {"value": self.cache[key], "missed": missed}


dataset = ray.data.range(100, override_num_blocks=4).map(
    CachedLookup,
    fn_constructor_kwargs={"rate": 10},
    compute=ray.data.ActorPoolStrategy(size=1),
)

for attempt in ["first", "second"]:
    rows = dataset.take_all()
    misses = sum(row["missed"] for row in rows)
    print(f"{attempt} pass: {len(rows)} rows, {misses} cache misses")
