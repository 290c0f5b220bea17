import os
import subprocess
import sys

import numpy as np
import psutil
import pyarrow as pa
import pytest
import ray
from shard_helpers import FORMATS, build, hash_order, ids, rows, shard_files

from feedbook import shards
from feedbook.shards.steps import Steps

pytestmark = pytest.mark.usefixtures("small_store")


@pytest.mark.parametrize("file_format", FORMATS)
def test_a_dataset_gives_the_same_files_as_a_table_and_reads_in_order(tmp_path, file_format):
    options = {"format": file_format, "num_shards": 5}
    dataset = ray.data.from_arrow(
        [rows(900)[start : start + 100] for start in range(800, -1, -100)]
    )
    stored = build(tmp_path / "a", dataset, **options)
    assert stored.manifest == build(tmp_path / "b", rows(900), **options).manifest
    shard_files(stored)[-1].unlink()
    read = stored.read("train[10%:70%]+train[:5]").map(lambda row: {"id": row["id"]})
    assert [row["id"] for row in read.take_all()] == ids(stored, "train[10%:70%]+train[:5]")
    assert stored.read("train[:0]").count() == 0
    with pytest.raises(Exception, match="00004-of-00005"):
        stored.read("train").count()


@pytest.mark.parametrize("file_format", FORMATS)
def test_tensors_and_types_that_differ_between_blocks(tmp_path, file_format):
    def make(row):
        n = row["id"]
        ragged = np.ones((1 + n % 2 * (n > 3), 2), np.int32)
        return {
            "id": n,
            "fixed": np.full((2, 3), n, np.float32),
            "ragged": ragged,
            "tags": ["t"] * (n > 3),
        }

    stored = build(
        tmp_path,
        ray.data.range(8, override_num_blocks=2).map(make),
        format=file_format,
        shuffle=False,
    )
    last = stored.read_table("train[-1:]").to_pylist()
    assert last == [{"id": 7, "fixed": [7] * 6, "ragged": [[1, 1], [1, 1]], "tags": ["t"]}]
    assert stored.read("train", ["fixed"]).take_batch(8)["fixed"].shape == (8, 2, 3)


def test_errors_from_tasks_arrive_as_themselves(tmp_path):
    with pytest.raises(shards.ShardError, match=r"^The key 3 of column 'id' is a duplicate"):
        build(tmp_path, ray.data.from_arrow([rows(4), rows(9)[3:]]))
    with pytest.raises(shards.ShardError, match="is empty"):
        build(tmp_path, ray.data.range(4).filter(lambda _: False))
    assert not os.listdir(tmp_path / "demo")


def test_killed_workers_change_nothing(tmp_path, monkeypatch):
    def dying(step, mark):
        def run(*arguments):
            result = step(*arguments)
            if not mark.exists():
                mark.touch()
                os._exit(1)
            return result

        return run

    class Dying(Steps):
        sort = dying(Steps.sort, tmp_path / "run")
        write = dying(Steps.write, tmp_path / "write")

    monkeypatch.setattr("feedbook.shards.building.Steps", Dying)
    read = dying(lambda batch: batch, tmp_path / "read")
    stored = build(tmp_path, ray.data.range(500).map_batches(read, batch_size=None), num_shards=3)
    assert set(os.listdir(tmp_path)) == {"demo", "read", "run", "write"}
    assert ids(stored) == hash_order(range(500))
    stored.verify()


def test_four_times_the_object_store_passes_by_the_driver(tmp_path):
    def expand(batch):
        return pa.table({"id": batch["id"], "data": [os.urandom(100_000) for _ in batch["id"]]})

    def read_by_driver():
        return (
            psutil.Process().io_counters().read_chars
            + pa.default_memory_pool().total_bytes_allocated()
        )

    before = read_by_driver()
    stored = build(
        tmp_path, ray.data.range(4000, override_num_blocks=40).map_batches(expand, batch_size=None)
    )
    assert read_by_driver() - before < 40e6
    assert stored.shard_lengths == {"train": [1000] * 4}
    assert stored.read_table("train", ["id"])["id"].to_pylist() == hash_order(range(4000))


def test_tasks_reach_s3_and_retry(s3):
    s3.fail("(PUT|POST) .*parquet", "SlowDown", 2)
    stored = build(s3.uri(s3.bucket), ray.data.range(50), num_shards=2)
    s3.fail("GET .*parquet", "cut", 2)
    assert [row["id"] for row in stored.read("train").take_all()] == hash_order(range(50))
    assert len(s3.injected) == 4


def test_importing_loads_nothing_heavy():
    script = "import sys, feedbook; feedbook.shards; print({'ray', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
