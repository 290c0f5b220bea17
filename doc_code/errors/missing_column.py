"""A step passes on only the columns that its function returns."""

import re
import textwrap

import ray
from ray.exceptions import RayTaskError


# region Helper: print the line of a traceback that says what went wrong
def show(error):
    line = re.search(r"^\w+Error: .*", str(error), re.MULTILINE)[0]
    print(textwrap.fill(line, 88))


# endregion

dataset = ray.data.from_items([{"pixel": 255, "label": 7}])

scaled = dataset.map_batches(lambda batch: {"pixel": batch["pixel"] / 255})
print("columns after the step:", scaled.schema().names)

by_function = scaled.map(lambda row: {"label": row["label"]})
by_name = scaled.select_columns(["label"])
for result in (by_function, by_name):
    try:
        result.take_all()
    except RayTaskError as error:
        show(error)

kept = dataset.map_batches(lambda batch: {**batch, "pixel": batch["pixel"] / 255})
print("cured:", kept.select_columns(["label"]).take_all())
