"""Fix the size of an actor pool, or let it grow with the backlog."""

import os
import time

import ray
from ray.data import ActorPoolStrategy


class Work:
    def __call__(self, batch):
        time.sleep(0.2)
        return {"actor": [os.getpid()]}


pools = {
    "size=1": (ActorPoolStrategy(size=1), 8),
    "min_size=1, max_size=2": (ActorPoolStrategy(min_size=1, max_size=2), 60),
}
for name, (pool, blocks) in pools.items():
    dataset = ray.data.from_items(list(range(blocks)), override_num_blocks=blocks)
    rows = dataset.map_batches(Work, batch_size=None, compute=pool, num_cpus=0.5).take_all()
    print(f"{name}: {len({row['actor'] for row in rows})} actor(s) did the work")
