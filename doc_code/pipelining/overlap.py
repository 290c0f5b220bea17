"""Two stages and the consumer all work at the same time."""

import time

import matplotlib.pyplot as plt
import ray


def work():
    start = time.time()
    time.sleep(0.15)
    return start, time.time()


def download(batch):
    return {"download": [work()]}


def decode(batch):
    return {**batch, "decode": [work()]}


one_task = {"batch_size": None, "compute": ray.data.TaskPoolStrategy(size=1)}
dataset = (
    ray.data.from_items(list(range(24)), override_num_blocks=24)
    .map_batches(download, num_cpus=0.5, **one_task)
    .map_batches(decode, num_cpus=0.25, **one_task)  # another request, so another operator
)
rows = [{**row, "train": work()} for row in dataset.iter_rows()]

first = min(row["download"][0] for row in rows)
for before, after in [("download", "decode"), ("decode", "train")]:
    overlaps = min(row[after][0] for row in rows) < max(row[before][1] for row in rows)
    print(f"{after} began before {before} ended: {overlaps}")

for number, stage in enumerate(["download", "decode", "train"]):
    starts = [row[stage][0] - first for row in rows]
    plt.barh(stage, [row[stage][1] - row[stage][0] for row in rows], 0.6, starts, fc=f"C{number}")
plt.gca().invert_yaxis()
plt.gca().set(title="One bar for each block in each stage", xlabel="seconds")
plt.show()
