"""Iterator stats say whether your loop waits, but a lazy dataset loses them."""

# Needs Ray 2.55, for `get_stats_summary`.

import time

import ray


def train(dataset, step_s):
    for _ in dataset.iter_batches(batch_size=100):
        time.sleep(step_s)  # stands for a training step
    return dataset.stats()


lazy = ray.data.range(1000, override_num_blocks=2)
materialized = lazy.materialize()

text = train(materialized, step_s=0.06)
print(text[text.index("Dataset iterator") :].split("\nDataset throughput")[0])

lost = train(lazy, step_s=0).count("user thread")
print(f"lines about the user thread on the lazy dataset: {lost}")

# region Checks
times = materialized.get_stats_summary().iter_stats
blocked, body = times.block_time.get(), times.user_time.get()
assert body >= 0.6 and body > blocked, f"{blocked} s blocked, {body} s in the body"
assert lost == 0, f"the lazy dataset has {lost} lines of iterator timings"
# endregion
