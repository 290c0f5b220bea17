"""The list of jobs, and the data and work that several share."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

Batch = dict[str, Any]
Run = Callable[[bool], Any]  # Is told whether to apply the cure, and returns the job's answer.


class Job(NamedTuple):
    area: str
    mistake: str
    cause: str
    cure: str
    prepare: Callable[[Path], Run]


JOBS: dict[str, Job] = {}


def job(cause: str, cure: str) -> Callable[[Callable[[Path], Run]], None]:
    """The function writes its data into a folder. Its docstring names the mistake."""

    def register(prepare: Callable[[Path], Run]) -> None:
        area, mistake = prepare.__module__.rpartition(".")[2], (prepare.__doc__ or "").rstrip(".")
        JOBS[prepare.__name__] = Job(area, mistake, cause, cure, prepare)

    return register


def stretch(number: int, rounds: int = 1000) -> int:
    return hashlib.pbkdf2_hmac("sha256", str(number).encode(), b"salt", rounds)[0]


def pseudonymize(batch: Batch) -> Batch:
    """Real work for a core, of about half a millisecond a row."""
    return {"id": np.array([stretch(number) for number in batch["id"]], np.int64)}


def total(dataset: Any, column: str = "id") -> int:
    blocks = dataset.iter_batches(batch_size=None, batch_format="pyarrow")
    return sum(int(np.asarray(block[column]).sum()) for block in blocks if len(block))


def numbers(rows: int, start: int = 0) -> pa.Table:
    return pa.table({"id": np.arange(start, start + rows)})


def with_notes(table: pa.Table, count: int) -> pa.Table:
    """More columns, of text that does not compress away."""
    words = pa.array([hashlib.sha1(bytes(n)).hexdigest() for n in range(5000)])
    for column in range(count):
        chosen = np.random.default_rng(column).integers(0, len(words), len(table))
        table = table.append_column(f"note_{column}", words.take(chosen))
    return table


def parquet_files(folder: Path, count: int, table: pa.Table) -> str:
    folder.mkdir(exist_ok=True)
    for number in range(count):
        pq.write_table(table, folder / f"{number}.parquet")
    return str(folder)
