"""A function repeats its set-up for every batch, and a class does it once an actor."""

import uuid

import ray


def load_model():
    return uuid.uuid4().hex  # stands for seconds of loading, and tells loads apart


def with_function(batch):
    return {"model": [load_model()]}


class WithClass:
    def __init__(self):
        self.model = load_model()

    def __call__(self, batch):
        return {"model": [self.model]}


dataset = ray.data.range(800, override_num_blocks=8)
tasks = dataset.map_batches(with_function)
actors = dataset.map_batches(WithClass, compute=ray.data.ActorPoolStrategy(size=1))

for name, result in [("tasks", tasks), ("actors", actors)]:
    models = [row["model"] for row in result.take_all()]
    print(f"{name:6} batches: {len(models)}, model loads: {len(set(models))}")
