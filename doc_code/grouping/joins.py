"""Join two datasets by shuffling both, or send the small one to every task."""

import pyarrow as pa
import ray

ids = ray.data.range(1000, override_num_blocks=4)
orders = ids.map(lambda row: {**row, "shop": row["id"] % 4})
shops = pa.table({"shop": [0, 1, 2], "city": ["Oslo", "Lima", "Pune"]})

# A shuffle join moves the rows of both sides.
shuffled = orders.join(
    ray.data.from_arrow(shops), "left_outer", num_partitions=2, on=("shop",)
)

# A broadcast join stores the small side once, and each task fetches it.
shared = ray.put(shops)


def add_city(batch):
    return batch.join(ray.get(shared), "shop", join_type="left outer")


broadcast = orders.map_batches(add_city, batch_format="pyarrow", batch_size=None)

results = {}
for name, joined in {"shuffle": shuffled, "broadcast": broadcast}.items():
    results[name] = sorted((row["id"], row["city"]) for row in joined.take_all())
    print(f"{name:9} {len(results[name])} rows: {results[name][:4]}")

# region Checks
different = set(results["shuffle"]) ^ set(results["broadcast"])
assert not different, f"the two joins disagree on {sorted(different, key=str)[:5]}"
# endregion
