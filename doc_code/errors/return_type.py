"""map and map_batches must return named columns, not bare values."""

import re
import textwrap

import ray
from ray.exceptions import RayTaskError


# region Helper: print the line of a traceback that says what went wrong
def show(error):
    line = re.search(r"^\w+Error: .*", str(error), re.MULTILINE)[0]
    print(textwrap.fill(line, 88))


# endregion

dataset = ray.data.range(3, override_num_blocks=1)

faulty = {
    "map returns a number": dataset.map(lambda row: row["id"] * 2),
    "map_batches returns an array": dataset.map_batches(lambda batch: batch["id"] * 2),
    "map_batches returns a list": dataset.map_batches(lambda batch: [0, 2, 4]),
    "map_batches has no return": dataset.map_batches(lambda batch: None),
}
for mistake, result in faulty.items():
    try:
        result.take_all()
    except RayTaskError as error:
        print(f"# {mistake}")
        show(error)
        print()

by_row = dataset.map(lambda row: {"double": row["id"] * 2})
by_batch = dataset.map_batches(lambda batch: {"double": batch["id"] * 2})
print("cured map:        ", by_row.take_all())
print("cured map_batches:", by_batch.take_all())
