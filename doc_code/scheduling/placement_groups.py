"""A dataset's tasks run outside the placement group of the task that starts them."""

import ray
from ray.util import (
    get_current_placement_group,
    placement_group,
    remove_placement_group,
)
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

group = placement_group([{"CPU": 1}])  # reserves one CPU
ray.get(group.ready())
in_group = PlacementGroupSchedulingStrategy(
    group, placement_group_capture_child_tasks=True
)


def locate(row):
    return {"place": "inside" if get_current_placement_group() else "outside"}


@ray.remote(num_cpus=1, scheduling_strategy=in_group)
def trainer():
    rows = ray.data.range(4, override_num_blocks=4).map(locate).take_all()
    return locate({})["place"], [row["place"] for row in rows]


trainer_place, task_places = ray.get(trainer.remote())
remove_placement_group(group)
print(f"the trainer ran {trainer_place} the group")
print(f"{task_places.count('outside')} of its 4 data tasks ran outside the group")

# region Checks
assert trainer_place == "inside", f"the trainer ran {trainer_place} its group"
assert task_places == ["outside"] * 4, f"the data tasks ran {task_places}"
# endregion
