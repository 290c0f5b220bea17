"""A limit jumps ahead of shuffle_batches, so the sample is the first rows."""

import ray

dataset = ray.data.range(1000, override_num_blocks=1)

samples = {
    "shuffle_batches": dataset.shuffle_batches(seed=1).limit(10),
    "random_shuffle": dataset.random_shuffle(seed=1).limit(10),
}
for name, sample in samples.items():
    print(f"{name}: only rows 0 to 9:", max(row["id"] for row in sample.take_all()) < 10)
