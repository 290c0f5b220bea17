"""Mistakes in reading."""

import gzip
from pathlib import Path

import pyarrow.csv
import ray

from slow_jobs.common import Run, job, numbers, parquet_files, pseudonymize, total, with_notes


@job("few-tasks", "repartition(8)")
def compressed_log(folder: Path) -> Run:
    """One gzip file of JSON lines."""
    lines = "".join(f'{{"id": {number}}}\n' for number in range(12_000))
    (folder / "log.json.gz").write_bytes(gzip.compress(lines.encode()))

    def run(cured: bool) -> int:
        rows = ray.data.read_json(str(folder), override_num_blocks=1)
        return total((rows.repartition(8) if cured else rows).map_batches(pseudonymize))

    return run


@job("few-tasks", "repartition(8)")
def small_parquet(folder: Path) -> Run:
    """Small Parquet files, read by one task."""
    path = parquet_files(folder, 8, numbers(2000))

    def run(cured: bool) -> int:
        rows = ray.data.read_parquet(path)
        return total((rows.repartition(8) if cured else rows).map_batches(pseudonymize))

    return run


@job("skew", "repartition(16)")
def one_large_file(folder: Path) -> Run:
    """One CSV file far larger than the rest."""
    for number, rows in enumerate([100] * 7 + [12_000]):
        pyarrow.csv.write_csv(numbers(rows), folder / f"{number}.csv")

    def run(cured: bool) -> int:
        rows = ray.data.read_csv(str(folder), override_num_blocks=8)
        return total((rows.repartition(16) if cured else rows).map_batches(pseudonymize))

    return run


@job("unused-columns", "select_columns")
def wide_parquet(folder: Path) -> Run:
    """31 Parquet columns read, one used."""
    path = parquet_files(folder, 24, with_notes(numbers(100_000), 30))

    def run(cured: bool) -> int:
        rows = ray.data.read_parquet(path)
        rows = rows.select_columns(["id"]) if cured else rows
        return total(rows.map_batches(lambda batch: {"id": batch["id"] % 7}))

    return run


@job("unused-columns", "include_columns")
def wide_csv(folder: Path) -> Run:
    """21 CSV columns read, one used."""
    table = with_notes(numbers(50_000), 20)
    for number in range(24):
        pyarrow.csv.write_csv(table, folder / f"{number}.csv")

    def run(cured: bool) -> int:
        only_id = pyarrow.csv.ConvertOptions(include_columns=["id"] if cured else None)
        rows = ray.data.read_csv(str(folder), convert_options=only_id, override_num_blocks=24)
        return total(rows.map_batches(lambda batch: {"id": batch["id"] % 7}))

    return run


@job("small-blocks", "8 large files")
def many_small_files(folder: Path) -> Run:
    """6,000 small CSV files."""
    for name, count in [("small", 6000), ("large", 8)]:
        (folder / name).mkdir()
        for number in range(count):
            rows = 60_000 // count
            pyarrow.csv.write_csv(numbers(rows, number * rows), folder / name / f"{number}.csv")
    return lambda cured: total(ray.data.read_csv(str(folder / ("large" if cured else "small"))))


@job("small-blocks", "override_num_blocks=8")
def too_many_blocks(folder: Path) -> Run:
    """override_num_blocks=500."""

    def run(cured: bool) -> int:
        rows = ray.data.range(50_000, override_num_blocks=8 if cured else 500)
        return total(rows.map_batches(lambda batch: {"id": batch["id"] % 7}))

    return run
