"""Limit the trials that run at once, so that a CPU is left for the data."""

import tempfile

import ray
from ray import tune

ray.init(address="local", num_cpus=2, include_dashboard=False)


def trial(config):
    return {"rows": len(ray.data.range(100, override_num_blocks=2).take_all())}


tuner = tune.Tuner(
    tune.with_resources(trial, {"cpu": 1}),
    tune_config=tune.TuneConfig(num_samples=2, max_concurrent_trials=1, reuse_actors=True),
    run_config=tune.RunConfig(storage_path=tempfile.mkdtemp(), verbose=0),
)
print("rows read by each trial:", [result.metrics["rows"] for result in tuner.fit()])
