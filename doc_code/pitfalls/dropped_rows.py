"""Equal splits, which Ray Train uses for every dataset, drop the remainder."""

from concurrent.futures import ThreadPoolExecutor

import ray


def count(split):
    return sum(len(batch["id"]) for batch in split.iter_batches())


for equal in (True, False):
    splits = ray.data.range(101, override_num_blocks=4).streaming_split(2, equal=equal)
    with ThreadPoolExecutor(2) as workers:
        print(f"equal={equal}: {sum(workers.map(count, splits))} of 101 rows")
