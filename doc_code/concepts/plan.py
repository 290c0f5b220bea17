"""Ray rewrites the steps that you chain into the operators that it runs."""

import ray


def square(row):
    return {"n": row["id"] ** 2}


def is_even(row):
    return row["n"] % 2 == 0


dataset = ray.data.range(8, override_num_blocks=2).map(square).filter(is_even)
dataset.explain()
print(sorted(row["n"] for row in dataset.take_all()))
