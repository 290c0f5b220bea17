"""A seeded shuffle in windows differs in each epoch and repeats in each run."""

import ray

import feedbook


def run():
    pipe = (
        feedbook.Pipeline(ray.data.range(12, override_num_blocks=4))
        .window(blocks_per_window=2)
        .random_shuffle_each_window(seed=7)
        .repeat(3)
    )
    return [[row["id"] for row in epoch.iter_rows()] for epoch in pipe.iter_epochs()]


epochs = run()
for number, ids in enumerate(epochs):
    print(f"epoch {number}:", ids[:6], ids[6:])
print("a second run is the same:", run() == epochs)
