"""Tune trials that hold every CPU leave none for their datasets."""

import tempfile

import ray
from ray import tune
from ray.data.exceptions import ExecutionTimeoutError

ray.init(address="local", num_cpus=2, include_dashboard=False)


def trial(config):
    # Without this setting, the trial would wait for half an hour.
    ray.data.DataContext.get_current().execution_no_progress_timeout_s = 3
    try:
        outcome = f"{len(ray.data.range(100, override_num_blocks=2).take_all())} rows"
    except ExecutionTimeoutError as error:
        outcome = type(error).__name__
    return {"outcome": outcome, "free": ray.available_resources().get("CPU", 0)}


tuner = tune.Tuner(
    tune.with_resources(trial, {"cpu": 2}),
    run_config=tune.RunConfig(storage_path=tempfile.mkdtemp(), verbose=0),
)
for result in tuner.fit():
    print(f"free CPUs: {result.metrics['free']}, outcome: {result.metrics['outcome']}")
