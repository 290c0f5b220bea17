"""Any run of rows from within a row group equals that slice of what pyarrow reads."""

import random
from pathlib import Path

import duckdb
import numpy as np
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from feedbook.formats.columns import conform_table
from feedbook.formats.parquet import large_group
from feedbook.formats.parquet.file import ParquetFile
from feedbook.formats.scratch import Scratch
from feedbook.storage import Folder


def mixed(rng, count):
    def maybe(value):
        return None if rng.random() < 0.1 else value

    def some(make, most=5):
        return maybe([make() for _ in range(rng.randrange(most))])

    def word():
        return maybe(rng.choice(["a", "bb" * 20, str(rng.random())]))

    rows = range(count)
    return pa.table(
        {
            "id": rows,
            "flag": [maybe(rng.random() < 0.5) for _ in rows],
            "word": [word() for _ in rows],
            "tokens": [some(lambda: rng.randrange(50), 60) for _ in rows],
            "deep": [some(lambda: some(word)) for _ in rows],
            "chat": [
                some(lambda: maybe({"role": word(), "parts": some(rng.random)})) for _ in rows
            ],
            "image": [maybe({"bytes": rng.randbytes(9), "path": word()}) for _ in rows],
            "map": pa.array(
                [
                    maybe({str(n): {"a": n, "b": word()} for n in range(rng.randrange(3))})
                    for _ in rows
                ],
                pa.map_(pa.string(), pa.struct({"a": pa.int8(), "b": pa.string()})),
            ),
            "vector": pa.FixedSizeListArray.from_arrays(np.arange(7 * count, dtype="i2"), 7),
            "holes": pa.array([maybe([n, maybe(n)]) for n in rows], pa.list_(pa.int32(), 2)),
            "when": pa.array(rows, pa.timestamp("ms", "Europe/Oslo")),
        }
    )


def check_runs(path, rng, runs=8):
    file = ParquetFile(Folder.at(path.parent, None, None), path.name)
    expected, scratch = pq.read_table(path), Scratch()
    for _ in range(runs):
        start, stop = sorted(rng.sample(range(len(expected) + 1), 2))
        found = conform_table(file.read_rows(start, stop, file.schema.names, scratch), file.schema)
        assert found.to_pylist() == expected[start:stop].to_pylist()


@pytest.fixture(params=["light pages", "heavy pages"])
def rng(request, monkeypatch):
    if request.param == "heavy pages":
        monkeypatch.setattr(large_group, "HEAVY_BYTES", 150)
        monkeypatch.setattr(large_group, "BATCH_BYTES", 100)
    return random.Random(request.param)


@pytest.mark.slow
def test_pyarrows_files(tmp_path, rng):
    for _ in range(25):
        options = {
            "compression": rng.choice(["none", "snappy", "lz4", "zstd", "gzip", "brotli"]),
            "data_page_version": rng.choice(["1.0", "2.0"]),
            "data_page_size": rng.choice([1, 500, 2**20]),
            "write_batch_size": rng.choice([9, 1024]),
            "row_group_size": rng.choice([70, 1000]),
            "use_dictionary": rng.random() < 0.7,
            "dictionary_pagesize_limit": rng.choice([100, 2**20]),
            "write_page_index": rng.random() < 0.3,
            "write_page_checksum": rng.random() < 0.5,
        }
        pq.write_table(mixed(rng, rng.randint(2, 200)), tmp_path / "a.parquet", **options)
        check_runs(tmp_path / "a.parquet", rng, 4)


def test_pages_that_start_within_a_row(rng):
    check_runs(Path(__file__).parent / "data" / "pages_within_rows.parquet", rng, 60)


def test_other_writers(tmp_path, rng):
    table = mixed(rng, 300).drop_columns(["map", "holes"])
    polars.from_arrow(table).write_parquet(tmp_path / "polars.parquet", data_page_size=200)
    for version in ("V1", "V2"):
        path = tmp_path / f"duckdb{version}.parquet"
        duckdb.connect().register("t", table).sql(f"copy t to '{path}' (parquet_version {version})")
    for path in tmp_path.iterdir():
        check_runs(path, rng)


def test_a_long_footer_is_cut_right_even_if_statistics_look_like_a_groups_start(tmp_path):
    for lookalike in (b"", b"\x00\x19\x2c\x26"):
        table = pa.table(
            {"id": range(900), "x": [lookalike + bytes([n % 256]) for n in range(900)]}
        )
        pq.write_table(table, tmp_path / "a.parquet", row_group_size=3)
        check_runs(tmp_path / "a.parquet", random.Random(0))


def test_damage_is_an_error_that_names_the_file_or_is_harmless(tmp_path):
    rng, path = random.Random(0), tmp_path / "a.parquet"
    table = mixed(rng, 60).select(["tokens", "word", "vector"])
    pq.write_table(
        table,
        path,
        data_page_version="1.0",
        max_rows_per_page=9,
        write_page_checksum=True,
        write_statistics=False,
    )
    data, errors = path.read_bytes(), 0
    for _ in range(300):
        place = rng.randrange(
            4, len(data) - pq.read_metadata(pa.BufferReader(data)).serialized_size
        )
        path.write_bytes(data[:place] + rng.randbytes(1) + data[place + 1 :])
        try:
            ParquetFile(Folder.at(tmp_path, None, None), path.name).read_rows(
                20, 50, table.column_names, Scratch()
            )
        except ValueError as error:
            assert "a.parquet" in str(error)
            errors += 1
    assert errors > 100
