"""A limit jumps ahead of shuffle_batches, so the sample is the first rows."""

# Needs Ray 2.61, for `shuffle_batches`.

import ray

dataset = ray.data.range(1000, override_num_blocks=1)


def ids(sample):
    return sorted(row["id"] for row in sample.take_all())


first = ids(dataset.shuffle_batches(seed=1).limit(10))
print("shuffle_batches:", first)

anywhere = ids(dataset.random_shuffle(seed=1).limit(10))
print("random_shuffle: ", anywhere)

# region Checks
assert first == list(range(10)), f"expected the first ten ids, got {first}"
assert anywhere[-1] - anywhere[0] > 500, f"not from all over the data: {anywhere}"
# endregion
