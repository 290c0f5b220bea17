"""Keep declared GPUs busy: split the stages, size the pool, and share a GPU."""

import os
import time

import matplotlib.pyplot as plt
import numpy as np
import ray

# Ray only counts GPUs. These two are declared, and sleeping stands for work.
os.environ["CUDA_VISIBLE_DEVICES"] = "0,1"
ray.init(address="local", num_cpus=2, num_gpus=2, include_dashboard=False)


class Decode:
    def __call__(self, batch):
        time.sleep(0.4)
        return batch


class Model:
    def __call__(self, batch):
        began = time.time()
        time.sleep(0.2)
        return {"began": [began], "ended": [time.time()]}


# region Measuring: ten batches, from the model's first call to its last
timelines = {}


def batches(wait_for_actors=True):
    dataset = ray.data.from_items(list(range(10)), override_num_blocks=10)
    if wait_for_actors:  # so that no timing includes their start
        dataset.context.wait_for_min_actors_s = 120
    return dataset


def measure(name, dataset, gpus=1):
    calls = timelines[name] = dataset.to_pandas().astype(float)
    seconds = calls.ended.max() - calls.began.min()
    busy = (calls.ended - calls.began).sum() / seconds / gpus
    print(f"{name}: {len(calls) / seconds:.1f} batches a second, GPUs busy {busy:.0%}")
    return busy


# endregion

# Step 1: Stages side by side
print("Step 1: Stages side by side")


class DecodeAndModel(Model):
    def __call__(self, batch):
        return super().__call__(Decode()(batch))


def stage(dataset, kind, actors, cpus=0, gpus=0):
    pool = ray.data.ActorPoolStrategy(size=actors)
    return dataset.map_batches(
        kind, batch_size=1, compute=pool, num_cpus=cpus, num_gpus=gpus
    )


together = measure("one stage", stage(batches(), DecodeAndModel, 1, cpus=1, gpus=1))
decoded = stage(batches(), Decode, actors=2, cpus=1)
apart = measure("two stages", stage(decoded, Model, actors=1, gpus=1))

# region Plot and check
_, ax = plt.subplots(figsize=(6.4, 2))
for line, calls in enumerate(timelines.values()):
    spans = np.c_[calls.began - calls.began.min(), calls.ended - calls.began]
    ax.broken_barh(spans, (line - 0.3, 0.6))
ax.set_yticks([0, 1], list(timelines))
ax.set(title="When the GPU worked", xlabel="seconds from its first batch")
plt.show()
assert apart > 1.3 * together, f"busy for {together:.0%}, and then {apart:.0%}"
# endregion

# Step 2: The size of the pool
print("Step 2: The size of the pool")
doubled = measure("two GPUs", stage(decoded, Model, actors=2, gpus=1), gpus=2)
assert doubled < 0.7, f"two CPUs cannot keep two GPUs {doubled:.0%} busy"

# Step 3: Fractions
print("Step 3: Fractions")


class Where:
    def __call__(self, batch):
        time.sleep(0.2)
        return {"actor": [os.getpid()], "gpu": [os.environ["CUDA_VISIBLE_DEVICES"]]}


rows = stage(batches(wait_for_actors=False), Where, actors=3, gpus=0.6).to_pandas()
print(
    f"3 actors of 0.6 GPUs each: {len(rows)} batches by {rows.actor.nunique()} actors"
)
assert rows.actor.nunique() == rows.gpu.nunique(), "two actors shared a GPU"
