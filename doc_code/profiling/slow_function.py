"""Name the slow function inside a fused operator."""

import os
import tempfile
import textwrap
import time

import ray

import feedbook


# region Set-up: start two workers, so that the profile does not time their start
def meet(batch, marks):
    tempfile.mkdtemp(dir=marks)
    deadline = time.monotonic() + 30
    while len(os.listdir(marks)) < 2 and time.monotonic() < deadline:
        time.sleep(0.01)
    return batch


warm_up = ray.data.range(2, override_num_blocks=2)
warm_up.map_batches(meet, fn_args=[tempfile.mkdtemp()]).take_all()
# endregion


def parse(batch):
    return {"id": batch["id"], "even": batch["id"] % 2 == 0}


def look_up(batch):
    time.sleep(0.4)  # stands for a request to a feature store
    return batch


dataset = ray.data.range(12_000, override_num_blocks=12)
dataset = dataset.map_batches(parse, batch_size=None)
dataset = dataset.map_batches(look_up, batch_size=None)

report = feedbook.profile(dataset)
report.to_html("report.html")

for line in str(report).splitlines():  # print(report), with long lines wrapped
    print(textwrap.fill(line, 88))

# region Checks
(fused,) = report.operators
slow = fused.functions[-1]
assert report.bottleneck.name == "MapBatches(look_up)", f"another verdict: {report}"
assert slow.cpu_s < 0.3 * slow.wall_s, f"look_up computed instead of waiting: {slow}"
# endregion
