"""Equal splits, which Ray Train uses by default, drop the remainder."""

from concurrent.futures import ThreadPoolExecutor

import ray


# region Helper: read all the splits at once, as workers would, and count their rows
def count(splits):
    def rows(split):
        return sum(len(batch["id"]) for batch in split.iter_batches())

    with ThreadPoolExecutor(len(splits)) as workers:
        return sum(workers.map(rows, splits))


# endregion

dataset = ray.data.range(101, override_num_blocks=4)
print("equal splits:  ", count(dataset.streaming_split(2, equal=True)), "of 101 rows")
print("unequal splits:", count(dataset.streaming_split(2, equal=False)), "of 101 rows")
