"""A slow consumer holds the producer back, at a distance that memory sets."""

import os
import tempfile
import time

import matplotlib.pyplot as plt
import numpy as np
import ray

BLOCKS = 40


# region Set-up: a producer of 4 MB blocks, and a trainer that stalls
def produce(batch, marks):
    tempfile.mkdtemp(dir=marks)  # leaves one mark per block
    return {"data": np.zeros((1, 4_000_000), np.uint8)}


def blocks_made_at_each_step(longest_stall_s):
    """Stall after the first batch, until every block is made or the time is up."""
    marks = tempfile.mkdtemp()
    dataset = ray.data.range(BLOCKS, override_num_blocks=BLOCKS)
    dataset = dataset.map_batches(produce, fn_args=[marks])
    made = []
    for _ in dataset.iter_batches(batch_size=None):
        deadline = time.time() + (0.02 if made else longest_stall_s)
        while len(os.listdir(marks)) < BLOCKS and time.time() < deadline:
            time.sleep(0.01)
        made.append(len(os.listdir(marks)))
    return made


# endregion

runs = {"default budget": blocks_made_at_each_step(longest_stall_s=60)}

# Lower the budget for the datasets that are created from here on.
options = ray.data.DataContext.get_current().execution_options
options.resource_limits = ray.data.ExecutionResources.for_limits(
    object_store_memory=40e6
)
runs["40 MB budget"] = blocks_made_at_each_step(longest_stall_s=1.5)

leads = {}
for name, made in runs.items():
    lead = leads[name] = max(count - step for step, count in enumerate(made, 1))
    print(f"{name}: the producer got {lead} blocks ({4 * lead} MB) ahead")

# region Plot
steps = range(1, BLOCKS + 1)
for name, made in runs.items():
    plt.plot(steps, made, label=name)
plt.plot(steps, steps, ":", color="gray", label="no lead")
plt.gca().set(
    title="The budget sets the producer's lead",
    xlabel="blocks consumed",
    ylabel="blocks produced",
)
plt.legend()
plt.show()
# endregion

# region Checks
assert leads["default budget"] == BLOCKS - 1, f"paused within its budget: {leads}"
assert leads["40 MB budget"] <= 20, f"the budget did not pause the producer: {leads}"
# endregion
