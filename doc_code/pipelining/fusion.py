"""Ask explain() which pairs of steps Ray fuses into one operator."""

import io
from contextlib import redirect_stdout

import ray


def keep(data):
    return data


class Keep:
    def __call__(self, data):
        return data


def operators(dataset):
    with redirect_stdout(io.StringIO()) as plan:
        dataset.explain()
    return plan.getvalue().split("Physical Plan (Optimized)")[1].count("Operator[")


read = ray.data.range(100, override_num_blocks=4)
blocks = read.materialize()
actors, tasks = ray.data.ActorPoolStrategy(size=1), ray.data.TaskPoolStrategy
pairs = {
    "task, then task": blocks.map(keep).map(keep),
    "task, then actor": blocks.map(keep).map(Keep, compute=actors),
    "actor, then task": blocks.map(Keep, compute=actors).map(keep),
    "task, then random_shuffle": blocks.map(keep).random_shuffle(),
    "read, then batch_size=None": read.map_batches(keep, batch_size=None),
    "read, then batch_size=10": read.map_batches(keep, batch_size=10),
    "filter, then batch_size=10": blocks.filter(keep).map_batches(keep, batch_size=10),
    "different num_cpus": blocks.map(keep, num_cpus=1).map(keep, num_cpus=0.5),
    "different memory": blocks.map(keep, memory=1e8).map(keep, memory=2e8),
    "different pool sizes": blocks.map(keep, compute=tasks(1)).map(keep, compute=tasks(2)),
}

print(f"{'steps':28}{'fused':7}rows")
for name, dataset in pairs.items():
    print(f"{name:28}{'yes' if operators(dataset) == 1 else 'no':7}{len(dataset.take_all())}")
