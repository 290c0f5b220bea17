"""Print what each kind of step asks for by default, and how long Ray waits."""

# Needs Ray 2.58, for `execution_no_progress_timeout_s`.

import ray
from ray.data._internal.execution.resource_manager import STARVATION_WARNING_DELAY_S
from ray.data._internal.logical.optimizers import get_execution_plan


# region Set-up: read a step's request from its plan, through Ray's private names
def function(batch):
    return batch


class Class:
    def __call__(self, batch):
        return batch


def request(dataset):
    plan, _ = get_execution_plan(dataset._logical_plan)
    asked = plan.dag.min_scheduling_resources()
    return f"{asked.cpu:g} CPU, {asked.gpu:g} GPU, {asked.memory:g} bytes of memory"


# endregion

data = ray.data.range(8, override_num_blocks=8)
blocks = data.materialize()
context = ray.data.DataContext.get_current()
scaling = context.autoscaling_config

settings = {
    "a read task": request(data),
    "a task: map_batches(function)": request(blocks.map_batches(function)),
    "an actor: map_batches(Class)": request(blocks.map_batches(Class)),
    "an actor with num_gpus=1": request(
        blocks.map_batches(Class, batch_size=32, num_gpus=1)
    ),
    "a pool grows at": f"{scaling.actor_pool_util_upscaling_threshold} tasks an actor",
    "a pool shrinks at": (
        f"{scaling.actor_pool_util_downscaling_threshold} tasks an actor"
    ),
    "wait_for_min_actors_s": context.wait_for_min_actors_s,
    "warning about resources after": f"{STARVATION_WARNING_DELAY_S:g} s",
    "execution_no_progress_timeout_s": f"{context.execution_no_progress_timeout_s:g} s",
}
for name, value in settings.items():
    print(f"{name:33}{value}")
