"""Generates the suite's data once, and keeps it under `--data`."""

import io
import os
import subprocess
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import SCALE
from pyarrow import fs

ROOT = os.environ["FEEDBOOK_BENCH_DATA"]
FILESYSTEM, _BASE = fs.FileSystem.from_uri(ROOT)
TOKEN_GROUP_ROWS = 4096


def location(name: str) -> str:
    return f"{ROOT.rstrip('/')}/{name}"


def cached(name: str, generate: Callable[[Path], None]) -> list[str]:
    """The names of the files, for `location`. They are generated locally, then copied."""
    if not FILESYSTEM.get_file_info(f"{_BASE}/{name}.done").is_file:
        with tempfile.TemporaryDirectory() as folder:
            generate(Path(folder))
            FILESYSTEM.create_dir(f"{_BASE}/{name}")
            fs.copy_files(folder, f"{_BASE}/{name}", destination_filesystem=FILESYSTEM)
        FILESYSTEM.open_output_stream(f"{_BASE}/{name}.done").close()
    found = FILESYSTEM.get_file_info(fs.FileSelector(f"{_BASE}/{name}"))
    return sorted(location(f"{name}/{file.base_name}") for file in found)


@contextmanager
def scratch() -> Iterator[str]:
    """A place for output that every node can reach."""
    name = f"scratch-{uuid.uuid4().hex}"
    FILESYSTEM.create_dir(f"{_BASE}/{name}")
    try:
        yield location(name)
    finally:
        FILESYSTEM.delete_dir(f"{_BASE}/{name}")


def lineitem(scale_factor: float) -> list[str]:
    """TPC-H's largest table, in 8 files for each unit of scale and at least 8."""
    scale_factor = round(scale_factor * SCALE, 6)

    def generate(folder: Path) -> None:
        parts = str(max(8, round(8 * scale_factor)))
        options = ["-s", str(scale_factor), "-T", "lineitem", "-p", parts, "-o", str(folder), "-q"]
        subprocess.run(["tpchgen-cli", "parquet", *options], check=True)
        for file in list(folder.glob("lineitem/*")):
            table = pq.read_table(file)  # Not every engine can read string views.
            plain = [
                f.with_type(pa.string()) if f.type == pa.string_view() else f for f in table.schema
            ]
            pq.write_table(table.cast(pa.schema(plain)), folder / file.name)
            file.unlink()
        (folder / "lineitem").rmdir()

    return cached(f"lineitem-{scale_factor:g}", generate)


def sql(query: str, files: list[str]) -> list[tuple[Any, ...]]:
    """DuckDB's answer to a query on the table ``t``."""
    import duckdb
    import pyarrow.dataset

    paths = [fs.FileSystem.from_uri(file)[1] for file in files]
    connection = duckdb.connect()
    connection.register("t", pyarrow.dataset.dataset(paths, filesystem=FILESYSTEM))
    return connection.sql(query).fetchall()


def order_keys(files: list[str]) -> tuple[int, int]:
    """What `harness.tally` gives for l_orderkey."""
    return sql("select count(*), sum(l_orderkey) from t", files)[0]


def jpeg(number: int, side: int = 224) -> bytes:
    """A smooth random picture, which compresses about as a photograph does."""
    from PIL import Image

    coarse = np.random.default_rng(number).integers(0, 256, (side // 8, side // 8, 3), np.uint8)
    file = io.BytesIO()
    Image.fromarray(coarse).resize((side, side)).save(file, "jpeg", quality=90)
    return file.getvalue()


def decode(encoded: bytes) -> np.ndarray:
    from PIL import Image

    return np.array(Image.open(io.BytesIO(encoded)))


def read_bytes(uri: str) -> bytes:
    filesystem, path = fs.FileSystem.from_uri(uri)
    with filesystem.open_input_stream(path) as file:
        return file.read()


def images(count: int) -> list[str]:
    def generate(folder: Path) -> None:
        for number in range(count):
            (folder / f"{number:07}.jpg").write_bytes(jpeg(number))

    return cached(f"images-{count}", generate)


def records(start: int, stop: int) -> pa.Table:
    """An id, 100 bytes of text, 16 floats and a label."""
    ids, rng = np.arange(start, stop), np.random.default_rng(start)
    text = rng.integers(97, 123, (len(ids), 100), np.uint8).view("S100").ravel()
    vector = pa.FixedSizeListArray.from_arrays(rng.random(16 * len(ids), np.float32), 16)
    return pa.table(
        {"id": ids, "text": pa.array(text, pa.string()), "vector": vector, "label": ids % 10}
    )


def pictures(start: int, stop: int) -> pa.Table:
    ids = np.arange(start, stop)
    return pa.table({"id": ids, "image": [jpeg(number) for number in ids], "label": ids % 10})


def tokens(start: int, stop: int) -> pa.Table:
    """An id, 256 int32 tokens and a label."""
    ids = np.arange(start, stop)
    values = np.random.default_rng(start).integers(0, 50_000, 256 * len(ids), np.int32)
    return pa.table(
        {"id": ids, "tokens": pa.FixedSizeListArray.from_arrays(values, 256), "label": ids % 10}
    )


def parquet_of(
    make: Callable[[int, int], pa.Table], count: int, group_rows: int, dictionaries: bool = False
) -> list[str]:
    """Files of 16 row groups, so that ``id // group_rows`` is a row's group."""

    def generate(folder: Path) -> None:
        for start in range(0, count, 16 * group_rows):
            table = make(start, min(count, start + 16 * group_rows))
            path = folder / f"{start:010}.parquet"
            pq.write_table(table, path, group_rows, use_dictionary=dictionaries)

    return cached(f"{make.__name__}-{count}{'-dictionaries' * dictionaries}", generate)


def folder_of(files: list[str]) -> str:
    return files[0].rpartition("/")[0]
