"""Five ways in which a spreadsheet's CSV reads wrongly, and the option for each."""

import tempfile
from pathlib import Path

import pyarrow as pa
import ray
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions


# region Set-up: compare() saves a file and reads it without and with the cure
def compare(name, text, saved_as="utf-8", **cure):
    file = Path(tempfile.mkdtemp(), "export.csv")
    file.write_text(text + "\n", saved_as)
    wrong = ray.data.read_csv(str(file), override_num_blocks=1).take_all()[0]
    (right,) = ray.data.read_csv(str(file), override_num_blocks=1, **cure).take_all()
    print(f"{name:14} default: {wrong!s:27} cured: {right}")


# endregion

semicolons = ParseOptions(delimiter=";")
commas = ConvertOptions(decimal_point=",")
windows = ReadOptions(encoding="cp1252")
no_title = ReadOptions(skip_rows=1)
as_text = ConvertOptions(column_types={"zip": pa.string()})

compare("semicolons", "city;n\nOslo;3", parse_options=semicolons)
compare("decimal comma", 'price\n"1,5"', convert_options=commas)
compare("Windows text", "city\nKöln", saved_as="cp1252", read_options=windows)
compare("title row", "Sales,\ncity,n\nOslo,3", read_options=no_title)
compare("leading zeros", "zip\n00501", convert_options=as_text)
