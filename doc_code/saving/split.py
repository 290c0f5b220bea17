"""Divide a dataset once, into parts that cannot overlap."""

import ray

rows = ray.data.range(1001, override_num_blocks=8)
dataset = rows.random_shuffle(seed=0).materialize()

# Two proportions make three parts: the last one gets the rest.
parts = dataset.split_proportionately([0.8, 0.1])
ids = [[row["id"] for row in part.iter_rows()] for part in parts]
print("rows in train, validation and test:", [len(part) for part in ids])
print("distinct rows in all three:", len(set().union(*ids)))

shares = dataset.split(3, equal=True)
print("rows for each of 3 workers:", [share.count() for share in shares])
