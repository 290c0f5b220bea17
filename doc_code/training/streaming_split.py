"""Feed two workers from one execution, stop early, and go on with a whole epoch."""

from itertools import islice

import ray

train = ray.data.range(1000, override_num_blocks=10)


@ray.remote(num_cpus=0)
def work(split, steps):
    return [batch["id"].tolist() for batch in islice(split.iter_batches(batch_size=50), steps)]


splits = train.streaming_split(2, equal=True)
for label, steps in [("a whole epoch", None), ("stopped early", 2), ("the next epoch", None)]:
    first, second = ray.get([work.remote(split, steps) for split in splits])
    distinct = {row for batch in first + second for row in batch}
    print(f"{label}: {len(first)} and {len(second)} steps, {len(distinct)} distinct rows")
