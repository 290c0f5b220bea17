"""An actor pool grows with the backlog, up to its maximum size."""

import os
import time

import ray


class Work:
    def __call__(self, batch):
        time.sleep(0.25)
        return {"actor": [os.getpid()]}


pool = ray.data.ActorPoolStrategy(min_size=1, max_size=2)
dataset = ray.data.from_items(list(range(48)), override_num_blocks=48)

actors = set()
for row in dataset.map_batches(Work, batch_size=None, compute=pool, num_cpus=0.5).iter_rows():
    if row["actor"] not in actors:
        actors.add(row["actor"])
        print("actors at work:", len(actors))
