"""Types are guessed for each CSV file, so one column can have several."""

import tempfile
from pathlib import Path

import pyarrow as pa
import ray
from pyarrow.csv import ConvertOptions

folder = Path(tempfile.mkdtemp())
(folder / "january.csv").write_text("code\n7\n")
(folder / "february.csv").write_text("code\n7B\n")
(folder / "march.csv").write_text("code\n12345678901234567890\n")


def codes(**options):
    dataset = ray.data.read_csv(str(folder), override_num_blocks=3, **options)
    return sorted((row["code"] for row in dataset.iter_rows()), key=str)


as_text = ConvertOptions(column_types={"code": pa.string()})
print("guessed: ", codes())
print("declared:", codes(convert_options=as_text))
