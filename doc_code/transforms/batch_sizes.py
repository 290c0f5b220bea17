"""batch_size is an upper limit, and the blocks decide the rest."""

# Needs Ray 2.56, for `batch_size="auto"`.

import ray

dataset = ray.data.range(1000, override_num_blocks=4).materialize()  # 250 rows a block


def measure(batch):
    return {"rows": [len(batch["id"])]}


for batch_size in [None, 100, 500, "auto"]:
    calls = dataset.map_batches(measure, batch_size=batch_size).take_all()
    sizes = sorted((call["rows"] for call in calls), reverse=True)
    print(f"batch_size={batch_size!r}: {sizes}")
