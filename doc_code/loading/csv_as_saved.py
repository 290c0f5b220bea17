"""Five ways in which a spreadsheet's CSV reads wrongly, each with the option that cures it."""

import tempfile
from pathlib import Path

import pyarrow as pa
import ray
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions

as_text = ConvertOptions(column_types={"zip": pa.string()})
cases = {
    "semicolons": (b"city;n\nOslo;3\n", {"parse_options": ParseOptions(delimiter=";")}),
    "decimal comma": (b'price\n"1,5"\n', {"convert_options": ConvertOptions(decimal_point=",")}),
    "Windows text": (
        "city\nKöln\n".encode("cp1252"),
        {"read_options": ReadOptions(encoding="cp1252")},
    ),
    "title row": (b"Sales,\ncity,n\nOslo,3\n", {"read_options": ReadOptions(skip_rows=1)}),
    "leading zeros": (b"zip\n00501\n", {"convert_options": as_text}),
}
for name, (content, cure) in cases.items():
    file = Path(tempfile.mkdtemp(), "export.csv")
    file.write_bytes(content)
    wrong, right = (ray.data.read_csv(str(file), **options).take_all()[0] for options in ({}, cure))
    print(f"{name:14} {wrong!s:30} cured: {right}")
