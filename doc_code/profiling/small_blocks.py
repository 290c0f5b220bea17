"""Profile a job that ends in a write, take the advice and profile it again."""

import tempfile

import ray

import feedbook

reports = {}
for blocks in [400, 4]:
    dataset = ray.data.range(40_000, override_num_blocks=blocks)
    reports[blocks] = feedbook.profile(dataset, write=lambda ds: ds.write_csv(tempfile.mkdtemp()))

print(reports[400].bottleneck.sentence, reports[400].bottleneck.advice, sep="\n")
print(f"400 blocks: {reports[400].wall_s:.1f} s, 4 blocks: {reports[4].wall_s:.1f} s")
print("still overhead:", reports[4].bottleneck.kind == "overhead")
