import json

import pytest
import ray
from ray.train import RunConfig, ScalingConfig
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer
from shard_helpers import build, rows

import feedbook

pytestmark = pytest.mark.usefixtures("cluster")


def fit(tmp_path, function, workers, **options):
    def train():
        rank = ray.train.get_context().get_world_rank()
        (tmp_path / f"{rank}.json").write_text(json.dumps(function()))

    scaling = ScalingConfig(num_workers=workers, resources_per_worker={"CPU": 0.25})
    run = RunConfig(storage_path=str(tmp_path / "runs"))
    DataParallelTrainer(train, scaling_config=scaling, run_config=run, **options).fit()
    return [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(workers)]


@pytest.mark.slow
def test_loaders_and_datasets_arrive_by_name(tmp_path):
    path = build(tmp_path, rows(101)).path

    def make():
        return feedbook.Loader(path, global_batch_size=10, seed=0)

    from_driver = make()
    state = from_driver.state_dict() | {"step": 9}

    def work():
        def ids(batches):
            return [batch["id"].tolist() for batch in batches]

        with pytest.raises(
            ValueError, match=r"'typo'.*\['equal', 'lazy', 'train', 'valid', 'whole'\]"
        ):
            feedbook.get_dataset_shard("typo")
        found = {name: ids(ray.train.get_dataset_shard(name)) for name in ("train", "whole")}
        found |= {"own": ids(make()), "lazy": ids(feedbook.get_dataset_shard("lazy", state))}
        found |= {"sent": ids(from_driver)}
        return found | {
            n: ids(ray.train.get_dataset_shard(n).iter_batches()) for n in ("valid", "equal")
        }

    datasets = {"train": make(), "lazy": make, "whole": make()}
    datasets |= {"valid": lambda: ray.data.range(101), "equal": ray.data.range(101)}
    split = ["train", "lazy", "valid", "equal"]
    config = feedbook.DataConfig(keep_all_rows=["valid"], datasets_to_split=split)
    first, second = fit(tmp_path, work, 2, datasets=datasets, dataset_config=config)

    def joined(name):
        return [a + b for a, b in zip(first[name], second[name], strict=True)]

    expected = [batch["id"].tolist() for batch in make()]
    assert joined("train") == joined("own") == joined("sent") == second["whole"] == expected
    assert joined("lazy") == expected[9:]
    assert sorted(row for batch in first["valid"] + second["valid"] for row in batch) == list(
        range(101)
    )
    assert sum(map(len, first["equal"] + second["equal"])) == 100


def test_no_datasets_is_valid(tmp_path):
    def work():
        with pytest.raises(KeyError) as error:
            feedbook.get_dataset_shard("train")
        return str(error.value)

    (message,) = fit(tmp_path, work, 1, dataset_config=feedbook.DataConfig())
    assert message == "There is no dataset 'train'. The trainer was given none."


@pytest.mark.slow
def test_the_ranks_of_a_replica_get_the_same_batches(tmp_path, make_loader):
    def work():
        shard = ray.train.get_dataset_shard("rows")
        shuffled = shard.iter_torch_batches(batch_size=4, local_shuffle_buffer_size=9)
        loops = [shuffled, shuffled, ray.train.get_dataset_shard("loader")]
        return [[batch["id"].tolist() for batch in loop] for loop in loops]

    datasets = {"rows": ray.data.range(100), "loader": make_loader()}
    config = feedbook.DataConfig(ranks_per_replica=2)
    ranks = fit(tmp_path, work, 4, datasets=datasets, dataset_config=config)
    assert ranks[0] == ranks[1] and ranks[2] == ranks[3]
    for loop, count in enumerate([100, 100, 41]):
        assert sorted(row for rank in ranks[::2] for batch in rank[loop] for row in batch) == list(
            range(count)
        )
