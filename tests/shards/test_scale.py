"""The paths of very large builds, run on small data under lowered limits."""

import json
import random
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
from shard_helpers import FORMATS, build, hash_order, ids, rows

import feedbook
from feedbook import shards
from feedbook.shards import manifest, passes, sources, steps, workers
from feedbook.shards.passes import Passes


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(passes, "MAX_FANOUT", 4)
    monkeypatch.setattr(sources, "_PART_BYTES", 500)
    monkeypatch.setattr(workers, "_CALLS_AHEAD", 3)
    for pool in (workers.Threads, workers.RayTasks):
        monkeypatch.setattr(pool, "largest_bucket", staticmethod(lambda _: 4000))


@pytest.mark.parametrize("file_format", FORMATS)
@pytest.mark.parametrize("shuffle", [True, False])
def test_more_passes_give_the_same_files(tmp_path, request, file_format, shuffle):
    options = {"format": file_format, "shuffle": shuffle, "num_shards": 5}
    in_one_pass = build(tmp_path / "a", rows(2000), **options)
    request.getfixturevalue("small_limits")
    assert build(tmp_path / "b", rows(2000), **options).manifest == in_one_pass.manifest


@pytest.mark.parametrize("shuffle", [True, False])
def test_no_task_holds_much_more_than_a_bucket(tmp_path, small_limits, monkeypatch, shuffle):
    held, sort = [], steps._sorted
    monkeypatch.setattr(steps, "_sorted", lambda table: held.append(len(table)) or sort(table))
    build(tmp_path, pa.table({"id": range(6400)}), shuffle=shuffle)
    assert len(held) > 3 * 64 and max(held) < 2 * 100  # 100 rows of 40 bytes fill a bucket.


def test_a_duplicate_is_found_after_several_passes(tmp_path, small_limits):
    with pytest.raises(shards.ShardError, match="key 17 of column 'id' is a duplicate"):
        build(tmp_path, pa.table({"id": [*range(3000), 17]}))


def test_a_dataset_of_uneven_blocks_in_two_passes(cluster, tmp_path, small_limits):
    table = pa.table({"id": range(900)})
    dataset = ray.data.from_arrow([table[:1], table[1:700], table[:0], table[700:]])
    assert ids(build(tmp_path, dataset, num_shards=3)) == hash_order(range(900))


def test_the_plan_counts_what_a_build_does(tmp_path, small_limits, monkeypatch):
    counts, run, read = Counter(), workers.Threads.run, steps.read_pieces

    def counted_run(self, verb, calls, total):
        counts["tasks"] += total
        return run(self, verb, calls, total)

    reads = []
    monkeypatch.setattr(workers.Threads, "run", counted_run)
    monkeypatch.setattr(steps, "read_pieces", lambda *where: reads.append(1) or read(*where))
    build(tmp_path, pa.table({"id": range(6400)}))
    plan = shards.plan(8 * 6400, 6400)
    assert (plan.passes, plan.tasks, plan.requests) == (3, counts["tasks"], 2 * len(reads))


def test_buckets_and_pieces_stay_bounded_at_any_size():
    rng = random.Random(0)
    for _ in range(300):
        size, largest = int(2 ** rng.uniform(5, 60)), int(2 ** rng.uniform(16, 30))
        chosen = Passes.for_size(size, largest)
        each = chosen.each(chosen.buckets)
        assert size <= largest * chosen.buckets and each[-1].runs <= chosen.fanout <= 1024
        assert all(one.tasks == chosen.buckets for one in each)
        assert all(len(chosen.cuts(one, one.ranges - 1)) == chosen.fanout - 1 for one in each)


@pytest.mark.parametrize("sizes", [(0, 1), (1, 0), (1.5, 1), (2**70, 1)])
def test_an_impossible_plan_is_refused(sizes):
    with pytest.raises(ValueError):
        shards.plan(*sizes)


@pytest.mark.parametrize("file_format", FORMATS)
def test_groups_listed_apart_read_the_same(tmp_path, monkeypatch, file_format):
    usual = build(tmp_path / "a", rows(3000), format=file_format, num_shards=3)
    monkeypatch.setattr(manifest, "MAX_LISTED_NUMBERS", 10)
    large = build(tmp_path / "b", rows(3000), format=file_format, num_shards=3)
    versions = [json.loads(bytes(one.folder.read(manifest.MANIFEST))) for one in (usual, large)]
    assert [fields["format_version"] for fields in versions] == [1, 2]
    assert large.read_table("train[20%:]").equals(usual.read_table("train[20%:]"))
    large.verify()
    loaders = [feedbook.Loader(one, global_batch_size=500, seed=0) for one in (usual, large)]
    first, second = ([batch["id"].tolist() for batch in loader] for loader in loaders)
    assert first == second
    if file_format == "parquet":
        assert large.lookup("train", range(0, 3000, 99))["id"].to_pylist() == [*range(0, 3000, 99)]
        assert len(pq.read_table(large.path)) == 3000


def test_a_slice_needs_only_its_own_lists_and_a_wrong_one_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(manifest, "MAX_LISTED_NUMBERS", 10)
    build(tmp_path, rows(3000), num_shards=3)
    first, _, last = sorted(tmp_path.rglob("_*.parquet.json"))
    last.write_bytes(first.read_bytes())
    stored = shards.open(tmp_path / "demo")
    assert len(list(feedbook.Loader(stored, "train[:2shard]", global_batch_size=500, seed=0))) == 4
    with pytest.raises(shards.ShardError, match=rf"{last.name}.*another shard"):
        stored.verify()
