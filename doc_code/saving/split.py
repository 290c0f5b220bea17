"""Divide a dataset once, into parts that cannot overlap."""

import ray

dataset = ray.data.range(1001, override_num_blocks=8).random_shuffle(seed=0).materialize()

parts = dataset.split_proportionately([0.8, 0.1])
ids = [{row["id"] for row in part.iter_rows()} for part in parts]
print("train, validation, test:", [len(part) for part in ids], "distinct:", len(set().union(*ids)))

print("for 3 workers, equal:", [part.count() for part in dataset.split(3, equal=True)])
