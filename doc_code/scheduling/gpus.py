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


for share in [1, 0.5]:
    dataset = ray.data.range(16, override_num_blocks=16).map_batches(
        Model, batch_size=None, num_gpus=share, compute=ray.data.ActorPoolStrategy(size=2)
    )
    gpu_of = {row["actor"]: row["gpu"] for row in dataset.take_all()}
    print(f"num_gpus={share}: {len(gpu_of)} actors on {len(set(gpu_of.values()))} GPU(s)")
