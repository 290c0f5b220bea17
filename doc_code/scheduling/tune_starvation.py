"""Tune trials that hold every CPU starve their datasets, and fewer trials do not."""

# Needs Ray 2.58, for `execution_no_progress_timeout_s`.

import io
import os
import tempfile
import time
from contextlib import redirect_stdout

import ray
from ray import tune
from ray.data.exceptions import ExecutionTimeoutError


# region Set-up: make the trials hold their CPUs at the same time
def meet(folder, trials):
    tempfile.mkdtemp(dir=folder)
    while len(os.listdir(folder)) < trials:
        time.sleep(0.05)


ray.data.range(1).take_all()  # starts Ray, so that it can report its resources
# endregion


def trial(config):
    meet(config["started"], config["at_once"])
    dataset = ray.data.range(100, override_num_blocks=2)
    dataset.context.execution_no_progress_timeout_s = config["timeout_s"]
    try:
        return {"result": f"{len(dataset.take_all())} rows"}
    except ExecutionTimeoutError as error:
        meet(config["failed"], config["at_once"])
        return {"result": f"{type(error).__name__}: {error}".split(" for at least")[0]}


half = {"cpu": ray.cluster_resources()["CPU"] / 2}
results = {}
for at_once, timeout_s in [(2, 1), (1, 60)]:
    folders = {"started": tempfile.mkdtemp(), "failed": tempfile.mkdtemp()}
    tuner = tune.Tuner(
        tune.with_resources(trial, half),
        param_space={"at_once": at_once, "timeout_s": timeout_s, **folders},
        tune_config=tune.TuneConfig(
            num_samples=2,
            max_concurrent_trials=at_once,
            reuse_actors=True,
        ),
        run_config=tune.RunConfig(storage_path=tempfile.mkdtemp(), verbose=0),
    )
    with redirect_stdout(io.StringIO()):  # Tune's banner
        results[at_once] = [result.metrics["result"] for result in tuner.fit()]
    print(f"max_concurrent_trials={at_once}", *results[at_once], sep="\n  ")

# region Checks
assert all("no progress" in text for text in results[2]), f"no hang: {results}"
assert results[1] == ["100 rows"] * 2, f"one trial at a time failed: {results}"
# endregion
