"""map_batches refuses a GPU request that comes without a batch size."""

import textwrap

import ray


def predict(batch):
    return {"rows": [len(batch["id"])]}


dataset = ray.data.range(160, override_num_blocks=1)
try:
    dataset.map_batches(predict, num_gpus=1)
except ValueError as error:
    print(textwrap.fill(f"ValueError: {error}", 88))

dataset.map_batches(predict, num_gpus=1, batch_size=64)  # Accepted, and not run.

# The same step without its GPU, so that this script runs on any machine.
calls = dataset.map_batches(predict, batch_size=64).take_all()
print("cured, rows in each call:", [call["rows"] for call in calls])
