"""Every column that map_batches returns needs the same number of rows."""

import re
import textwrap

import ray
from ray.exceptions import RayTaskError


# region Helper: print the line of a traceback that says what went wrong
def show(error):
    line = re.search(r"^\w+Error: .*", str(error), re.MULTILINE)[0]
    print(textwrap.fill(line, 88))


# endregion


def filters_one_column(batch):
    keep = batch["score"] > 0.5
    return {"id": batch["id"], "score": batch["score"][keep]}


def filters_every_column(batch):
    keep = batch["score"] > 0.5
    return {name: column[keep] for name, column in batch.items()}


rows = [{"id": 0, "score": 0.9}, {"id": 1, "score": 0.1}, {"id": 2, "score": 0.7}]
dataset = ray.data.from_items(rows, override_num_blocks=1)
try:
    dataset.map_batches(filters_one_column).take_all()
except RayTaskError as error:
    show(error)

print("cured:", dataset.map_batches(filters_every_column).take_all())
