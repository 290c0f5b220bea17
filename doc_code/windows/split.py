"""When one of two consumers stops early, the other gets the rest."""

import ray

import feedbook


@ray.remote(num_cpus=0)
def consume(share, patience):
    ids = []
    for batch in share.iter_batches(batch_size=10):
        ids += batch["id"].tolist()
        if len(ids) >= patience:
            break
    return ids


pipe = feedbook.Pipeline(ray.data.range(2000, override_num_blocks=8)).window(blocks_per_window=2)
left, right = pipe.split(2)
quitter, finisher = ray.get([consume.remote(left, 10), consume.remote(right, 2000)])

print(f"{len(quitter)} + {len(finisher)} rows")
print("every row once:", sorted(quitter + finisher) == list(range(2000)))
