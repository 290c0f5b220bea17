"""Aggregate where you can, and map whole groups where you must."""

import numpy as np
import pyarrow as pa
import ray
from ray.data.aggregate import Count, Mean
from sklearn.datasets import load_iris

flowers = ray.data.from_arrow(pa.table(load_iris(as_frame=True).frame), override_num_blocks=4)
species = flowers.groupby("target", num_partitions=2)

means = species.aggregate(Count(alias_name="n"), Mean("petal length (cm)", alias_name="petal"))
for row in sorted(means.take_all(), key=lambda row: row["target"]):
    print(f"species {row['target']}: {row['n']} flowers, mean petal {row['petal']:.2f} cm")


def median(group):
    return {"target": group["target"][:1], "petal": [np.median(group["petal length (cm)"])]}


print("medians:", sorted(float(row["petal"]) for row in species.map_groups(median).take_all()))
