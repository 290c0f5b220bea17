"""Iterator stats say whether your loop waits, but a lazy dataset loses them."""

import time

import ray


def train(dataset):
    for _ in dataset.iter_batches(batch_size=100):
        time.sleep(0.1)
    return dataset


lazy = ray.data.range(1000, override_num_blocks=4)
print("lazy dataset has iterator stats:", "user thread" in train(lazy).stats())

text = train(lazy.materialize()).stats()
print(text[text.index("Dataset iterator") : text.index("Dataset throughput")])
