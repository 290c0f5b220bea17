"""Name the slow function inside a fused operator."""

import time

import ray

import feedbook


def parse(batch):
    return {"id": batch["id"], "even": batch["id"] % 2 == 0}


def look_up(batch):
    time.sleep(0.4)  # stands for a request to a feature store
    return batch


dataset = ray.data.range(16_000, override_num_blocks=16)
dataset = dataset.map_batches(parse, batch_size=None).map_batches(look_up, batch_size=None)

report = feedbook.profile(dataset)
print(report)
report.to_html("profile.html")
