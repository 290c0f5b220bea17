"""An integer seed gives every epoch the same order."""

# Needs Ray 2.55, for `RandomSeedConfig`.

import ray
from ray.data import RandomSeedConfig

ray.data.DataContext.get_current().execution_options.preserve_order = True


def rows():
    return ray.data.range(8, override_num_blocks=1)


def epoch(shuffled):
    return "".join(str(row["id"]) for row in shuffled.iter_rows())


fixed = rows().random_shuffle(seed=1)
same = [epoch(fixed) for _ in range(3)]
print("seed=1:           ", *same)

seed = RandomSeedConfig(seed=1, reseed_after_execution=True)
reseeded = rows().random_shuffle(seed=seed)
fresh = [epoch(reseeded) for _ in range(3)]
print("RandomSeedConfig: ", *fresh)

# The same again, but with an extra execution before the first epoch.
peeked = rows().random_shuffle(seed=seed)
peeked.take_all()
after_peek = epoch(peeked)
print("after take_all(): ", after_peek)

# region Checks
assert len(set(same)) == 1, f"an integer seed gave several orders: {same}"
assert len(set(fresh)) == 3, f"RandomSeedConfig repeated an order: {fresh}"
assert after_peek == fresh[1], f"{after_peek} is not the second order of {fresh}"
# endregion
