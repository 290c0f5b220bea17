"""Actors that hold every CPU starve the read, and one free CPU cures it."""

# Needs Ray 2.58, for `execution_no_progress_timeout_s`.

import textwrap

import ray
from ray.data.exceptions import ExecutionTimeoutError


class Model:
    def __call__(self, batch):
        return batch


def predict(actors, timeout_s):
    pool = ray.data.ActorPoolStrategy(size=actors)  # each actor holds one CPU
    dataset = source.map_batches(Model, batch_size=50, compute=pool)
    dataset.context.wait_for_min_actors_s = 120  # the actors get their CPUs first
    dataset.context.execution_no_progress_timeout_s = timeout_s
    return dataset.take_all()


source = ray.data.range(400, override_num_blocks=4)
cpus = int(ray.cluster_resources()["CPU"])

message = ""
try:
    predict(actors=cpus, timeout_s=1)  # the fault: no CPU is left for the read
except ExecutionTimeoutError as error:
    message = str(error).split("If this is expected")[0]
    print(f"{cpus} actors on {cpus} CPUs:")
    for line in f"{type(error).__name__}: {message}".splitlines():
        print(textwrap.fill(line, 88))

rows = predict(actors=cpus - 1, timeout_s=120)  # the cure
print(f"\n{cpus - 1} actor on {cpus} CPUs: {len(rows)} rows")

# region Checks
assert message.count(" 0 finished") == 2, f"the read did not hang: {message!r}"
assert len(rows) == 400, f"the cure returned {len(rows)} rows of 400"
# endregion
