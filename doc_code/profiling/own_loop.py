"""Profile your own loop over two epochs of a lazy dataset."""

import os
import tempfile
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

dataset = ray.data.range(1200, override_num_blocks=4)

with feedbook.Profiler(dataset) as profiler:
    for _epoch in range(2):
        for _batch in profiler.watch(dataset.iter_batches(batch_size=100)):
            time.sleep(0.1)  # stands for a training step

report = profiler.report
verdict = report.bottleneck
print(verdict.sentence, *verdict.evidence, verdict.advice, sep="\n")
print(f"{report.operators[0].rows:,} rows read, {report.consumer.batches} batches")

# region Checks
assert verdict.kind == "consumer", f"another verdict: {report}"
# endregion
