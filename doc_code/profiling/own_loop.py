"""Profile your own loop over two epochs of a lazy dataset."""

import time

import ray

import feedbook

dataset = ray.data.range(2000, override_num_blocks=4)

with feedbook.Profiler(dataset) as profiler:
    for _ in range(2):
        for _batch in profiler.watch(dataset.iter_batches(batch_size=100)):
            time.sleep(0.1)  # stands for a training step

report = profiler.report
print(report.bottleneck.sentence, *report.bottleneck.evidence, report.bottleneck.advice, sep="\n")
print("rows read:", report.operators[0].rows)
