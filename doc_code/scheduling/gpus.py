"""Each actor is told which GPU is its own, and fractions share one."""

import os
import time

import ray

# Ray only counts GPUs, so two can be declared on a machine that has none.
os.environ["CUDA_VISIBLE_DEVICES"] = "0,1"
ray.init(address="local", num_cpus=2, num_gpus=2, include_dashboard=False)
ray.data.DataContext.get_current().wait_for_min_actors_s = 120


class Model:
    def __call__(self, batch):
        time.sleep(0.2)
        return {"actor": [os.getpid()], "gpu": [os.environ["CUDA_VISIBLE_DEVICES"]]}


dataset = ray.data.from_items(list(range(18)), override_num_blocks=18).map_batches(
    Model, batch_size=1, num_cpus=0, num_gpus=0.5, compute=ray.data.ActorPoolStrategy(size=3)
)
gpu_of = {row["actor"]: row["gpu"] for row in dataset.take_all()}
print(len(gpu_of), "actors, which between them see the GPUs", sorted(set(gpu_of.values())))
