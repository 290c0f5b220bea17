"""A line with another number of fields than the first line stops the read."""

import re
import tempfile
from pathlib import Path

import ray
from pyarrow import csv

file = Path(tempfile.mkdtemp(), "export.csv")
file.write_text("Sales in March\ncity,n\nOslo,3\n")

try:
    ray.data.read_csv(str(file)).take_all()
except ValueError as error:
    print("Ray:    ", re.search(r"Failed to read CSV .*?\.csv", str(error))[0])

try:
    csv.read_csv(file)  # The reader that Ray uses, called directly.
except ValueError as error:
    print("pyarrow:", error)

cured = ray.data.read_csv(str(file), read_options=csv.ReadOptions(skip_rows=1))
print("cured:  ", cured.take_all())
