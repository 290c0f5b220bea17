"""Any filesystem of fsspec works, as a URL or as an object."""

import tempfile
import zipfile

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq

import feedbook

# region Set-up: a zip archive with one Parquet file in its folder "rows"
archive = f"{tempfile.mkdtemp()}/data.zip"
with (
    zipfile.ZipFile(archive, "w") as zipped,
    zipped.open("rows/0.parquet", "w") as file,
):
    pq.write_table(pa.table({"id": range(5)}), file)
settings = {"global_batch_size": 5, "seed": 0}
# endregion

by_url = feedbook.Loader(f"zip://rows::{archive}", **settings)
by_object = feedbook.Loader(
    "rows", filesystem=fsspec.filesystem("zip", fo=archive), **settings
)
for loader in (by_url, by_object):
    print([batch["id"].tolist() for batch in loader])
