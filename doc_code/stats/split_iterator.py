"""The stats of a split are in the task that consumed it."""

import time

import ray


@ray.remote(num_cpus=0)
def train(split):
    for _ in split.iter_batches(batch_size=100):
        time.sleep(0.1)
    return split.stats()


def timings(stats):
    wanted = ["is blocked by", "execution time for user", "rows consumed"]
    return [line.strip(" *") for line in stats.splitlines() if any(w in line for w in wanted)]


splits = ray.data.range(2000, override_num_blocks=4).streaming_split(2, equal=True)
for rank, stats in enumerate(ray.get([train.remote(split) for split in splits])):
    print(f"worker {rank}:", *timings(stats), sep="\n  ")

print("the driver's copy has timings:", bool(timings(splits[0].stats())))
