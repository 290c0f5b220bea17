"""When one of two consumers stops early, the other gets the rest."""

import ray

import feedbook


@ray.remote(num_cpus=0)  # Leaves the CPUs to the tasks that make the data.
def consume(share, stop_after):
    ids = []
    for batch in share.iter_batches(batch_size=10):
        ids += batch["id"].tolist()
        if len(ids) >= stop_after:
            break
    return ids


dataset = ray.data.range(2000, override_num_blocks=8)
left, right = feedbook.Pipeline(dataset).window(blocks_per_window=2).split(2)
quitter, finisher = ray.get([consume.remote(left, 10), consume.remote(right, 2000)])

together = quitter + finisher
print(f"one consumer left after {len(quitter)} rows, the other got {len(finisher):,}")
print(f"together: {len(together):,} rows, {len(set(together)):,} distinct")

# region Checks
assert sorted(together) == list(range(2000)), f"rows lost or doubled: {together}"
# endregion
