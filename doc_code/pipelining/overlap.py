"""Two stages and the consumer all work at the same time."""

import time

import matplotlib.pyplot as plt
import ray

BLOCKS, SECONDS = 12, 0.2


# region Set-up: stages that sleep, and note when they did
def work():
    start = time.time()
    time.sleep(SECONDS)
    return start, time.time()


class Download:
    def __call__(self, batch):
        return {"download": [work()]}


class Decode:
    def __call__(self, batch):
        return {**batch, "decode": [work()]}


# endregion

# Start both actors before the first block, so that start-up is not in the timing.
ray.data.DataContext.get_current().wait_for_min_actors_s = 120
one_actor = ray.data.ActorPoolStrategy(size=1)
dataset = (
    ray.data.from_items(list(range(BLOCKS)), override_num_blocks=BLOCKS)
    .map_batches(Download, compute=one_actor, num_cpus=0.5)
    .map_batches(Decode, compute=one_actor, num_cpus=0.5)
)
rows = [{**row, "train": work()} for row in dataset.iter_rows()]

first = min(row["download"][0] for row in rows)
measured = rows[-1]["train"][1] - first
ideal = (BLOCKS + 2) * SECONDS
print(f"one stage after another would take {3 * BLOCKS * SECONDS:.1f} s")
print(f"perfect overlap would take         {ideal:.1f} s")
print(f"first download to last train step  {measured:.1f} s")

# region Plot
for number, stage in enumerate(["download", "decode", "train"]):
    starts = [row[stage][0] - first for row in rows]
    lengths = [row[stage][1] - row[stage][0] for row in rows]
    plt.barh(stage, lengths, 0.6, starts, fc=f"C{number}", ec="white")
plt.gca().invert_yaxis()
plt.gca().set(
    title="One bar for each block in each stage", xlabel="seconds", ylabel="stage"
)
plt.show()
# endregion

# region Checks
assert measured < 2 * ideal, f"little overlap: {measured:.1f} s, ideal {ideal:.1f} s"
# endregion
