"""Which ways of running a dataset leave stats on it, and which leave none."""

import tempfile

import ray

runs = {
    "nothing": lambda dataset: None,
    "count()": lambda dataset: dataset.count(),
    "materialize()": lambda dataset: dataset.materialize(),
    "iter_batches()": lambda dataset: list(dataset.iter_batches()),
    "write_csv()": lambda dataset: dataset.write_csv(tempfile.mkdtemp()),
}
texts = []
for name, run in runs.items():
    dataset = ray.data.range(10, override_num_blocks=1).map_batches(lambda batch: batch)
    run(dataset)
    texts.append(dataset.stats())
    print(f"after {name:15}{texts[-1].split(':')[0]!r}")

# region Checks
assert not any(texts[:3]) and all(texts[3:]), f"the stats were {texts}"
# endregion
