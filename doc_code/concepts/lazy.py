"""Nothing runs until a dataset is consumed, and each consumer runs it again."""

import os
import tempfile

import ray

# region Set-up: count calls in any process, by leaving marks in a folder
marks = tempfile.mkdtemp()


def count_call():
    tempfile.mkdtemp(dir=marks)


def report(moment):
    print(f"{moment:34} {len(os.listdir(marks)):2} calls so far")


# endregion


def double(batch):
    count_call()
    return {"id": batch["id"] * 2}


dataset = ray.data.range(100, override_num_blocks=4).map_batches(double)
report("after map_batches:")

dataset.take_all()
report("after one pass:")
dataset.take_all()
report("after a second pass:")

kept = dataset.materialize()
report("after materialize:")
kept.take_all()
report("after a pass over the kept blocks:")
