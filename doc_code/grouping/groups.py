"""Aggregate where you can, and map whole groups where you must."""

import numpy as np
import pyarrow as pa
import ray
from ray.data.aggregate import Count, Mean
from sklearn.datasets import load_iris

# region Set-up: 150 flowers, with the columns species and petal (length in cm)
iris = load_iris()
table = pa.table({"species": iris.target_names[iris.target], "petal": iris.data[:, 2]})
flowers = ray.data.from_arrow(table, override_num_blocks=4)
# endregion

context = ray.data.DataContext.get_current()
print("default num_partitions:", context.default_hash_shuffle_parallelism)
by_species = flowers.groupby("species", num_partitions=2)

means = by_species.aggregate(Count(alias_name="n"), Mean("petal", alias_name="mean"))
for row in sorted(means.take_all(), key=lambda row: row["species"]):
    print(f"{row['species']:10} {row['n']} flowers, mean petal {row['mean']:.2f} cm")


def median(group):  # gets all the rows of one species
    return {"species": group["species"][:1], "median": [np.median(group["petal"])]}


medians = by_species.map_groups(median)
for row in sorted(medians.take_all(), key=lambda row: row["species"]):
    print(f"{row['species']:10} median petal {row['median']:.2f} cm")
