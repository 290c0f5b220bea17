"""Cuts the input of a build into parts that any worker can load."""

import os
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from feedbook.formats.errors import ShardError
from feedbook.formats.files import spans
from feedbook.formats.parquet.folder import ParquetFolder
from feedbook.shards.keys import check_key_column
from feedbook.shards.progress import Progress
from feedbook.shards.workers import raising_causes
from feedbook.storage import Folder

_PART_BYTES = 8 * 2**20


@dataclass(frozen=True)
class Part:
    load: Callable[[], pa.Table]
    rows: int
    bytes: int
    schema: pa.Schema


def is_local(source: Any) -> bool:
    """Whether this process reads the source. Otherwise it is a Ray dataset."""
    if isinstance(source, pa.Table | str | os.PathLike):
        return True
    if not type(source).__module__.startswith("ray.data"):
        kind = type(source).__name__
        raise ShardError(
            f"A split is a Ray dataset, an Arrow table or a Parquet path, not a {kind}."
        )
    return False


def table_parts(table: pa.Table) -> list[Part]:
    size = table.nbytes // max(1, len(table))
    step = max(1, _PART_BYTES // max(1, size))
    return [
        Part(partial(table.slice, start, step), rows, rows * size, table.schema)
        for start in range(0, len(table), step)
        for rows in [min(step, len(table) - start)]
    ]


def parquet_parts(folder: Folder) -> list[Part]:
    source = ParquetFolder(folder)
    schema, parts = source.schema(), []
    for file in source.files:
        total = sum(file.group_rows)
        row_bytes = sum(file.group_sizes()) / max(1, total)
        for groups, _, rows in spans(file.group_rows, 0, total, row_bytes):
            parts.append(
                Part(partial(file.read, groups, schema), rows, int(rows * row_bytes), schema)
            )
    return parts


def dataset_parts(dataset: Any, key: str, work: Folder, progress: Progress) -> list[Part]:
    """Run the dataset once, straight into files. So it needs no room in the object store."""

    def spool(table: pa.Table) -> pa.Table:
        written, schema = [], table.schema.serialize().to_pybytes()
        for part in table_parts(table):  # So that one large block still makes several tasks.
            work.write(name := uuid.uuid4().hex, data := serialize(part.load()))
            written.append({"name": name, "rows": part.rows, "bytes": len(data), "schema": schema})
        return pa.Table.from_pylist(written)

    parts, schemas, rows = [], {}, 0
    spooled = dataset.map_batches(spool, batch_format="pyarrow", batch_size=None)
    with raising_causes():
        for found in spooled.iter_rows():
            if found["schema"] not in schemas:
                schemas[found["schema"]] = pa.ipc.read_schema(pa.py_buffer(found["schema"]))
                check_key_column(schemas[found["schema"]], key)
            load = partial(load_table, work, found["name"])
            parts.append(Part(load, found["rows"], found["bytes"], schemas[found["schema"]]))
            rows += found["rows"]
            progress.show(f"read {rows:,} rows")
    return parts


def serialize(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def load_table(folder: Folder, name: str, offset: int = 0, length: int | None = None) -> pa.Table:
    return pa.ipc.open_stream(folder.read(name, offset, length)).read_all()
