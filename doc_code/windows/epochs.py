"""A seeded shuffle in windows differs in each epoch and repeats in each run."""

import ray

import feedbook


def run():
    pipe = (
        feedbook.Pipeline(ray.data.range(12, override_num_blocks=4))
        .window(blocks_per_window=2)  # 2 blocks of 3 rows
        .random_shuffle_each_window(seed=7)
        .repeat(2)
    )
    return [[row["id"] for row in epoch.iter_rows()] for epoch in pipe.iter_epochs()]


runs = {"first": run(), "second": run()}
for name, epochs in runs.items():
    for number, ids in enumerate(epochs):
        print(f"{name:6} run, epoch {number}:", ids[:6], ids[6:])

# region Checks
assert runs["first"] == runs["second"], f"the runs differ: {runs}"
assert epochs[0] != epochs[1], f"the epochs have the same order: {epochs}"
for ids in epochs:
    assert sorted(ids[:6]) == list(range(6)), f"a row left its window: {ids}"
# endregion
