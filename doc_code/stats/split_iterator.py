"""The stats of a split are in the task that consumed it."""

import time

import ray


# region Set-up: pick three lines from the stats
def timings(stats):
    wanted = ["is blocked by", "execution time for user", "rows consumed"]
    lines = [line.strip(" *") for line in stats.splitlines()]
    return [line for line in lines if any(words in line for words in wanted)]


# endregion
@ray.remote(num_cpus=0)  # leaves the CPUs to the dataset's own tasks
def train(split):
    for _ in split.iter_batches(batch_size=100):
        time.sleep(0.01)
    return split.stats()


splits = ray.data.range(2000, override_num_blocks=1).streaming_split(2, equal=True)
texts = ray.get([train.remote(split) for split in splits])
for rank, text in enumerate(texts):
    print(f"worker {rank}:", *timings(text), sep="\n  ")

in_driver = timings(splits[0].stats())
print("such lines in the driver's copy:", len(in_driver))

# region Checks
assert all(len(timings(text)) == 3 for text in texts), f"timings are missing: {texts}"
assert not in_driver, f"the driver has timings too: {in_driver}"
# endregion
