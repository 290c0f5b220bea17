"""A dataset's tasks run outside the placement group of the task that starts them."""

import ray
from ray.util import get_current_placement_group, placement_group, remove_placement_group
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

group = placement_group([{"CPU": 1}])
ray.get(group.ready())
inside = PlacementGroupSchedulingStrategy(group, placement_group_capture_child_tasks=True)


def locate(row):
    return {"in_group": get_current_placement_group() is not None}


@ray.remote(num_cpus=1, scheduling_strategy=inside)
def trainer():
    rows = ray.data.range(4, override_num_blocks=4).map(locate).take_all()
    return locate({})["in_group"], sum(row["in_group"] for row in rows)


trainer_inside, tasks_inside = ray.get(trainer.remote())
print("the trainer is in the group:", trainer_inside)
print("its data tasks in the group:", tasks_inside, "of 4")
remove_placement_group(group)
