"""A folder, a glob or a list of files, and a warning of a missing numbered file."""

import os
import tempfile
import warnings

import pyarrow as pa
import pyarrow.parquet as pq

import feedbook

# region Set-up: three files, each with one row that holds the file's name
folder = tempfile.mkdtemp()
for name in ["part-0.parquet", "part-2.parquet", "000000_0"]:
    pq.write_table(pa.table({"file": [name]}), os.path.join(folder, name))
open(f"{folder}/_SUCCESS", "w").close()
# endregion

for label, path in {
    "folder": folder,
    "glob": f"{folder}/part-*.parquet",
    "list": [f"{folder}/000000_0", f"{folder}/part-2.parquet"],
}.items():
    with warnings.catch_warnings(record=True, action="always") as caught:
        (batch,) = feedbook.Loader(path, global_batch_size=8, seed=0)
    for warning in caught:
        print(str(warning.message).replace(folder, "<folder>"))
    print(f"{label}:", sorted(batch["file"]))
