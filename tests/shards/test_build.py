"""Builds from Arrow tables and Parquet files, which need no Ray."""

import datetime
import decimal
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from folder_helpers import needs_pyarrow_25
from shard_helpers import DATA, FORMATS, build, every_feature, hash_order, ids, rows, shard_files

from feedbook import shards
from feedbook.shards import passes, progress, sources

both_formats = pytest.mark.parametrize("file_format", FORMATS)


@pytest.fixture
def many_buckets(monkeypatch):
    monkeypatch.setattr(passes, "BUCKET_BYTES", 5000)
    monkeypatch.setattr(sources, "_PART_BYTES", 3000)


@both_formats
def test_files_do_not_depend_on_input_order_or_buckets(tmp_path, file_format, request):
    first = build(tmp_path / "a", rows(1110), format=file_format, num_shards=4)
    assert ids(first) == hash_order(range(1110))
    assert first.shard_lengths == {"train": [278, 277, 277, 278]}
    request.getfixturevalue("many_buckets")
    mixed = rows(1110).take(np.random.default_rng(0).permutation(1110))
    second = build(tmp_path / "b", mixed, format=file_format, num_shards=4)
    assert second.manifest == first.manifest


@both_formats
@pytest.mark.parametrize("keys", [[*range(-300, 300), 2**63 - 1], [f"k\\é{n}" for n in range(600)]])
def test_key_order(tmp_path, file_format, keys, many_buckets):
    stored = build(
        tmp_path, pa.table({"id": keys[::-1]}), format=file_format, shuffle=False, num_shards=3
    )
    assert ids(stored) == sorted(keys)
    if file_format == "parquet":
        assert stored.lookup("train", keys[::50])["id"].to_pylist() == keys[::50]


@both_formats
def test_every_feature_comes_back_exactly(tmp_path, file_format, many_buckets):
    table, declared = every_feature()
    stored = build(tmp_path, table, format=file_format, features=declared, num_shards=2)
    assert stored.read_table("train").equals(table.take(hash_order(range(40))))
    assert stored.class_names["label"] == ["cat", "dog", "émeu"]
    assert stored.read_table("train[:0]", ["text"]).schema == pa.schema({"text": pa.string()})


@both_formats
def test_released_formats_open_whole(file_format):
    stored = shards.open(DATA / "released" / f"v1_{file_format}")
    stored.verify()
    expected = every_feature(6)[0].take(hash_order(range(6))).drop_columns("image")
    # pyarrow 23 sorts the fields of a struct that it infers.
    meta = pa.struct({"user_id": pa.int64(), "inner": pa.struct({"name": pa.string()})})
    metas = pa.array(expected["meta"].to_pylist(), meta)
    expected = expected.set_column(expected.column_names.index("meta"), "meta", metas)
    assert stored.read_table("all").drop_columns("image").equals(expected)


@needs_pyarrow_25
def test_parquet_keeps_arrow_types(tmp_path):
    columns = {
        "view": pa.array(["a", None], pa.string_view()),
        "views": pa.array([["a"], None], pa.list_(pa.string_view())),
        "list_view": pa.array([[1], None], pa.list_view(pa.int8())),
        "runs": pc.run_end_encode(pa.array([1, 1])),
        "fixed": pa.array([[1, None], None], pa.list_(pa.int8(), 2)),
        "seconds": pa.array([1, None], pa.timestamp("s", "Europe/Oslo")),
        "nanos": pa.array([1, None], pa.timestamp("ns")),
        "date": pa.array([datetime.date(2020, 1, 1), None], pa.date64()),
        "time": pa.array([1, None], pa.time32("s")),
        "coded": pa.array([5, 5]).dictionary_encode(),
        "ordered": pa.DictionaryArray.from_arrays(
            pa.array([1, 0], pa.int8()), ["z", "a"], ordered=True
        ),
        "interval": pa.array([(1, 2, 3), None], pa.month_day_nano_interval()),
        "nothing": pa.nulls(2),
        "map": pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int8())),
        "uuid": pa.array([b"0" * 16, None], pa.uuid()),
        "money": pa.array([decimal.Decimal("1.25"), None]),
        "a.b": pa.array([{"when": 1}, None], pa.struct({"when": pa.timestamp("s")})),
        "position": [2**53 + 1, None],
    }
    table = pa.table({"id": [0, 1], **columns})
    stored = build(tmp_path, table, shuffle=False)
    assert stored.read_table("train").equals(table)
    assert stored.lookup("train", [0, 1]).equals(table)


def test_other_tools_open_the_parquet(tmp_path):
    stored = build(tmp_path, rows(100), num_shards=3)
    assert pd.read_parquet(stored.path)["id"].tolist() == ids(stored)
    assert duckdb.sql(f"select sum(id) from '{stored.path}/*.parquet'").fetchall() == [(4950,)]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"id": [1, 7, 2, 7]}, {}, "key 7 .* duplicate"),
        ({"id": ["a\\b", "a/b"]}, {"format": "tfrecord"}, "key 'a.*b' .* duplicate"),
        ({"id": [1, None]}, {}, "'id' holds a null"),
        ({"id": [1.0]}, {}, "'id' holds floats"),
        ({"Id": [1]}, {}, r"no key column 'id'.*\['Id'\]"),
        ({"id": pa.array([], pa.int64())}, {}, "'train' is empty"),
        ({"id": [1]}, {"num_shards": 2}, "only 1 row"),
        ({"id": [1]}, {"num_shards": 0}, "num_shards"),
        ({"id": [1]}, {"name": "../up"}, "name"),
        ({"id": [1]}, {"version": "1.0"}, "three numbers"),
        ({"id": [1]}, {"format": "csv"}, "format"),
        ({"id": [1], "x": [[1, None]]}, {"format": "tfrecord"}, "nulls in column 'x'"),
        ({"id": [1], "x": [datetime.date.today()]}, {"format": "tfrecord"}, "column 'x'"),
        ({"id": [1], "a/b": [1]}, {"format": "tfrecord"}, "'a/b'"),
        ({"id": [1], "x": [{}]}, {}, "column 'x'"),
        ({"id": [2]}, {"features": {"id": shards.ClassLabel(["a", "b"])}}, "label 2"),
        ({"id": [2]}, {"features": {"x": shards.Image()}}, "'x'"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(tmp_path, columns, options, message):
    with pytest.raises(ValueError, match=message):
        build(tmp_path, pa.table(columns), **options)
    assert not list(tmp_path.glob("*/*"))


def test_versions(tmp_path):
    for version, count in [("1.10.0", 10), ("1.2.0", 2)]:
        build(tmp_path, rows(count), version=version)
    with pytest.raises(ValueError, match="already exists"):
        build(tmp_path, rows(3), version="1.2.0")
    (tmp_path / "demo" / "2.0.0").mkdir()
    (notes := tmp_path / "demo" / "2.0.0" / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="already exists"):
        build(tmp_path, rows(3), version="2.0.0")
    assert notes.exists()
    assert len(ids(shards.open(tmp_path / "demo"))) == 10
    assert len(ids(shards.open(tmp_path / "demo" / "1.2.0"))) == 2


def test_a_killed_driver_leaves_no_version_and_a_rerun_works(tmp_path):
    script = f"""
import os, sys
from shard_helpers import build, rows
from feedbook.shards.manifest import Manifest
Manifest.write = lambda *_: os.kill(os.getpid(), 9) if "ray" not in sys.modules else None
build({str(tmp_path)!r}, rows(100))"""
    assert subprocess.run([sys.executable, "-c", script], cwd=DATA.parents[1]).returncode == -9
    assert list(tmp_path.rglob("*.parquet"))
    with pytest.raises(ValueError, match="has not finished"):
        shards.open(tmp_path / "demo")
    assert len(ids(build(tmp_path, rows(100)))) == 100
    assert os.listdir(tmp_path / "demo") == ["1.0.0"]


def test_a_long_build_shows_progress(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_INTERVAL_S", 0)
    build(tmp_path, rows(10), num_shards=2)
    assert "demo train: writing shards, 2 of 2 done" in capsys.readouterr().err


def test_the_commands(tmp_path):
    def feedbook(*arguments):
        command = [sys.executable, "-m", "feedbook", "shards", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "my data").mkdir()
    pq.write_table(rows(100)[:60], tmp_path / "my data" / "a.parquet")
    pq.write_table(rows(100)[60:], tmp_path / "my data" / "b.parquet")
    built = feedbook("build", "my data", "test=my data/b.parquet", "out", "--name=demo", "--key=id")
    assert "train: 100 rows" in built.stdout and "test: 40 rows" in built.stdout, built.stderr
    assert feedbook("info", "out/demo").stdout == built.stdout
    assert "OK: 140 rows" in feedbook("verify", "out/demo").stdout
    Path(gone := shard_files(shards.open(tmp_path / "out/demo"))[0]).unlink()
    failed = feedbook("verify", "out/demo")
    assert (failed.returncode, failed.stderr) == (1, f"feedbook: {gone}: it is missing.\n")
