"""Feed two workers from one execution, stop early, and go on with a whole epoch."""

from itertools import islice

import ray


@ray.remote(num_cpus=0)  # Runs in another process, and leaves the CPUs to the dataset.
def work(split, steps):
    batches = split.iter_batches(batch_size=50)
    return [batch["id"].tolist() for batch in islice(batches, steps)]


train = ray.data.range(1000, override_num_blocks=10)
splits = train.streaming_split(2, equal=True)

epochs = {"a whole epoch": None, "stopped early": 2, "the next epoch": None}
for label, steps in epochs.items():
    first, second = ray.get([work.remote(split, steps) for split in splits])
    rows = {row for batch in first + second for row in batch}
    print(f"{label}: {len(first)} and {len(second)} steps, {len(rows)} distinct rows")

# region Checks
assert rows == set(range(1000)), f"the last epoch had {len(rows)} of 1000 rows"
# endregion
