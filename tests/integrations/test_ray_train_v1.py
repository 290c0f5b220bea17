import json
import os
import subprocess
import sys

import pytest
from folder_helpers import ids

SCRIPT = """
import json, pathlib, sys, feedbook, ray
from feedbook.cluster import local_ray
from ray.train import RunConfig, ScalingConfig
from ray.train.data_parallel_trainer import DataParallelTrainer

folder = pathlib.Path(sys.argv[1])

def train():
    loader = feedbook.Loader(folder / "data", global_batch_size=8, seed=0)
    batches = [batch["id"].tolist() for batch in loader]
    (folder / f"{loader.rank}.json").write_text(json.dumps(batches))

with local_ray(num_cpus=2):
    scaling = ScalingConfig(num_workers=2, resources_per_worker={"CPU": 0.25})
    run = RunConfig(storage_path=str(folder / "runs"))
    DataParallelTrainer(train, scaling_config=scaling, run_config=run).fit()
"""


@pytest.mark.slow
def test_each_worker_finds_its_rank(tmp_path, make_loader):
    environment = os.environ | {"RAY_TRAIN_V2_ENABLED": "0"}
    subprocess.run([sys.executable, "-c", SCRIPT, tmp_path], env=environment, check=True)
    ranks = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2)]
    assert [a + b for a, b in zip(*ranks, strict=True)] == ids(make_loader())
