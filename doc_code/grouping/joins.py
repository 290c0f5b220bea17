"""Join two datasets by shuffling both, or send the small one to every task."""

import pyarrow as pa
import ray

orders = ray.data.range(1000, override_num_blocks=4).map(lambda row: {**row, "shop": row["id"] % 4})
shops = pa.table({"shop": [0, 1, 2], "city": ["Oslo", "Lima", "Pune"]})

shuffled = orders.join(ray.data.from_arrow(shops), "left_outer", num_partitions=2, on=("shop",))

shared = ray.put(shops)
broadcast = orders.map_batches(
    lambda batch: batch.join(ray.get(shared), "shop", join_type="left outer"),
    batch_format="pyarrow",
    batch_size=None,
)

first = sorted((row["id"], row["city"]) for row in shuffled.take_all())
second = sorted((row["id"], row["city"]) for row in broadcast.take_all())
print(first[:4])
print(len(first), "rows, the same both ways:", first == second)
