"""A batch is read-only unless you ask for a copy."""

import re
import textwrap

import ray
from ray.exceptions import RayTaskError


# region Helper: print the line of a traceback that says what went wrong
def show(error):
    line = re.search(r"^\w+Error: .*", str(error), re.MULTILINE)[0]
    print(textwrap.fill(line, 88))


# endregion


def clip(batch):
    batch["id"][batch["id"] > 1] = 1
    return batch


def double(batch):
    batch["id"] *= 2
    return batch


dataset = ray.data.range(3, override_num_blocks=1)
for function in (clip, double):
    try:
        dataset.map_batches(function).take_all()
    except RayTaskError as error:
        show(error)

copied = dataset.map_batches(double, zero_copy_batch=False)
print("cured with a copy:     ", copied.take_all())
fresh = dataset.map_batches(lambda batch: {**batch, "id": batch["id"] * 2})
print("cured with a new array:", fresh.take_all())
