"""Quick enough to run on every release of Ray. The real trainers are in test_ray_train.py."""

import ray
from folder_helpers import load, write

import feedbook


def test_loaders_and_datasets_are_divided_among_the_workers(cluster, tmp_path):
    @ray.remote(num_cpus=0)
    def ids_in(shard):
        return [row["id"] for row in shard.iter_rows()]

    write(tmp_path / "a.parquet", {}, id=range(16))
    datasets = {"train": load(tmp_path), "valid": ray.data.range(7)}
    first, second = feedbook.DataConfig(keep_all_rows=["valid"]).configure(datasets, 2, None, None)
    assert [(one["train"].rank, one["train"].world_size) for one in (first, second)] == [
        (0, 2),
        (1, 2),
    ]
    parts = ray.get([ids_in.remote(one["valid"]) for one in (first, second)])
    assert sorted(parts[0] + parts[1]) == list(range(7))
