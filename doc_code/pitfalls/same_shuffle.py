"""An integer seed gives every epoch the same order."""

import ray
from ray.data import RandomSeedConfig

ray.data.DataContext.get_current().execution_options.preserve_order = True

seeds = {"seed=1": 1, "RandomSeedConfig": RandomSeedConfig(seed=1, reseed_after_execution=True)}
for name, seed in seeds.items():
    dataset = ray.data.range(100, override_num_blocks=2).random_shuffle(seed=seed)
    epochs = {tuple(row["id"] for row in dataset.iter_rows()) for _ in range(3)}
    print(f"{name}: {len(epochs)} distinct in 3 epochs")
