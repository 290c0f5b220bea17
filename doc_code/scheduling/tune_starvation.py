"""Tune trials that hold every CPU starve their datasets, and fewer trials do not."""

import io
import os
import tempfile
import time
from contextlib import redirect_stdout

import ray
from ray import tune
from ray.data.exceptions import ExecutionTimeoutError


def meet(folder, trials):
    """Wait for the other trials, so that all of them hold their CPUs at the same time."""
    tempfile.mkdtemp(dir=folder)
    while len(os.listdir(folder)) < trials:
        time.sleep(0.05)


def trial(config):
    meet(config["started"], config["at_once"])
    # The default is to wait for half an hour before raising.
    ray.data.DataContext.get_current().execution_no_progress_timeout_s = config["patience"]
    try:
        return {"result": f"{len(ray.data.range(100, override_num_blocks=2).take_all())} rows"}
    except ExecutionTimeoutError as error:
        meet(config["failed"], config["at_once"])
        return {"result": type(error).__name__}


ray.data.range(1).take_all()  # starts Ray, so that it can report its resources
half = {"cpu": ray.cluster_resources()["CPU"] / 2}

for at_once, patience in [(2, 1), (1, 60)]:
    folders = {"started": tempfile.mkdtemp(), "failed": tempfile.mkdtemp()}
    tuner = tune.Tuner(
        tune.with_resources(trial, half),
        param_space={"at_once": at_once, "patience": patience, **folders},
        tune_config=tune.TuneConfig(
            num_samples=2, max_concurrent_trials=at_once, reuse_actors=True
        ),
        run_config=tune.RunConfig(storage_path=tempfile.mkdtemp(), verbose=0),
    )
    with redirect_stdout(io.StringIO()):  # Tune's banner
        results = [result.metrics["result"] for result in tuner.fit()]
    print(f"max_concurrent_trials={at_once}:", results)
