"""An exception in your function comes back to your script as a RayTaskError."""

import re
import textwrap

import ray
from ray.exceptions import RayTaskError


# region Helper: print a traceback without colours and folder names
def show(error):
    text = re.sub(r"\x1b\[\d+m", "", f"{type(error).__name__}: {error}")
    for line in re.sub(r'File ".*/', 'File "', text).splitlines():
        print(textwrap.fill(line, 88))


# endregion


def parse(row):
    return {"price": float(row["price"])}


dataset = ray.data.from_items([{"price": "1.5"}, {"price": "n/a"}])
parsed = dataset.map(parse)  # Nothing runs yet, so nothing fails yet.
try:
    parsed.take_all()
except RayTaskError as error:
    show(error)

# The same function in this process, where a debugger works and the row is at hand.
for row in dataset.iter_rows():
    try:
        parse(row)
    except ValueError:
        print(f"\nthe row that fails: {row}")
