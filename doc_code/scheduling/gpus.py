"""Each actor is told which GPU is its own, and fractions share one."""

import os
import tempfile
import time

import ray

# Ray only counts GPUs, so two can be declared on a machine that has none.
os.environ["CUDA_VISIBLE_DEVICES"] = "0,1"
ray.init(address="local", num_cpus=2, num_gpus=2, include_dashboard=False)

# region Set-up: hold each actor until all three have work
marks = tempfile.mkdtemp()


def wait_for_all_actors():
    os.makedirs(f"{marks}/{os.getpid()}", exist_ok=True)
    deadline = time.time() + 60
    while len(os.listdir(marks)) < 3 and time.time() < deadline:
        time.sleep(0.01)


# endregion


class Model:
    def __call__(self, batch):
        wait_for_all_actors()
        return {"actor": [os.getpid()], "gpu": [os.environ["CUDA_VISIBLE_DEVICES"]]}


dataset = ray.data.from_items(list(range(12)), override_num_blocks=12).map_batches(
    Model,
    batch_size=1,
    num_cpus=0,
    num_gpus=0.5,
    compute=ray.data.ActorPoolStrategy(size=3),
)
gpu_of = {row["actor"]: row["gpu"] for row in dataset.take_all()}
gpus = sorted(set(gpu_of.values()))
print(len(gpu_of), "actors, which between them see the GPUs", gpus)

# region Checks
assert len(gpu_of) == 3 and gpus == ["0", "1"], f"actors and their GPUs: {gpu_of}"
# endregion
