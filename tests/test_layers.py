"""Imports run downwards only, and released import paths keep working."""

import ast
import subprocess
import sys
from pathlib import Path

import feedbook
from feedbook.shards.moved import MOVED

PACKAGE = Path(feedbook.__file__).parent
LAYERS = [
    {"cli", "pytest_plugin"},
    {"guide"},
    {"bench"},
    {"integrations"},
    {"loader"},
    {"pipeline", "profiling"},
    {"shards"},
    {"formats"},
    {"storage"},
    {"ray_private", "cluster", "processes", "values"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def parts_imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        yield from (name.split(".")[1] for name in names if name.startswith("feedbook."))


def test_imports_run_downwards():
    upwards = []
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        is_old_path = path.read_text().startswith('"""The released import path')
        if part not in ("__init__", "__main__", "retry") and not is_old_path:
            upwards += [(path, to) for to in parts_imported_by(path) if DEPTH[to] < DEPTH[part]]
    assert upwards == []


def test_released_import_paths_work_in_a_new_process():
    lines = [
        "from feedbook.shards.tfrecord.decode import decode",
        "from feedbook.shards.tfrecord import metadata, wire",
        "from feedbook.shards.manifest import Shard",
        "from feedbook.shards.expressions import overlaps",
        "from feedbook.storage import Folder, PathLike",
        "from feedbook.shards.parquet_file import ParquetFile, write_parquet",
        "from feedbook.loader.ray_train import DataConfig, get_dataset_shard",
        "from feedbook.retry import RetryPolicy, StorageError",
    ]
    for old, new in MOVED.items():
        lines.append(f"import feedbook.shards.{old} as old, feedbook.{new} as new")
        lines.append("assert old is new, old")
    subprocess.run([sys.executable, "-c", "\n".join(lines)], check=True)
