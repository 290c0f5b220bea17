"""Keeps the released import paths of modules that now live elsewhere."""

import sys
from importlib import import_module

_TFRECORD_MODULES = ("decode", "encode", "entries", "file", "framing", "wire")
MOVED = {
    "tfrecord": "formats.tfrecord",
    "errors": "formats.errors",
    "columns": "formats.columns",
    "files": "formats.files",
    "features": "formats.tfrecord.features",
    "parquet_file": "formats.parquet.file",
    "parquet_folder": "formats.parquet.folder",
    "parquet_pages": "formats.parquet.pages",
    "thrift": "formats.parquet.thrift",
    "tfrecord.metadata": "shards.tfds_metadata",
    **{f"tfrecord.{name}": f"formats.tfrecord.{name}" for name in _TFRECORD_MODULES},
}


def keep_old_paths() -> None:
    for old, new in MOVED.items():
        path, module = f"feedbook.shards.{old}", import_module(f"feedbook.{new}")
        parent, _, name = path.rpartition(".")
        sys.modules[path] = module
        setattr(sys.modules[parent], name, module)
