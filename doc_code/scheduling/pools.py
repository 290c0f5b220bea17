"""An actor pool grows with the backlog, up to its maximum size."""

import os
import tempfile
import time

import ray

# region Set-up: work that backs up until a second actor helps
marks = tempfile.mkdtemp()


class Work:
    def __init__(self):
        self.started = time.time()

    def __call__(self, batch):
        os.makedirs(f"{marks}/{os.getpid()}", exist_ok=True)
        while len(os.listdir(marks)) < 2 and time.time() < self.started + 60:
            time.sleep(0.01)
        time.sleep(0.05)
        return {"started": [self.started]}


# endregion

pool = ray.data.ActorPoolStrategy(min_size=1, max_size=2)
dataset = ray.data.from_items(list(range(12)), override_num_blocks=12)

begin = time.time()
rows = dataset.map_batches(Work, compute=pool, num_cpus=0.5).take_all()
starts = [row["started"] for row in rows]
for number, start in enumerate(sorted(set(starts)), 1):
    blocks = starts.count(start)
    print(f"actor {number} was up after {start - begin:.1f} s and took {blocks} blocks")

# region Checks
assert len(set(starts)) == 2, f"{len(set(starts))} actors worked, not 2"
# endregion
