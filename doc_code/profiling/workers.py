"""See each worker's wait behind streaming_split, and the parts of a loader's time."""

import tempfile
import time

import pyarrow as pa
import pyarrow.parquet as pq
import ray

import feedbook


@ray.remote(num_cpus=0)
def train(shard, step_s):
    for _batch in shard.iter_batches(batch_size=50):
        time.sleep(step_s)  # stands for a step on a GPU


with feedbook.Profiler() as profiler:
    fast, slow = ray.data.range(1000).streaming_split(2, equal=True)
    ray.get([train.remote(fast, 0.01), train.remote(slow, 0.2)])

for one in profiler.report.consumers:
    print(f"{one.name}: waited {one.wait_s:.1f} s, worked {one.step_s:.1f} s")

# region A loader whose transform fetches something for each batch
folder = tempfile.mkdtemp()
pq.write_table(pa.table({"id": range(1000)}), f"{folder}/rows.parquet")


def fetch_features(batch, rng):
    time.sleep(0.15)  # stands for a request to a feature store
    return batch


options = {"transform": fetch_features, "workers": 2}
loader = feedbook.Loader(folder, global_batch_size=50, seed=0, **options)
# endregion

report = feedbook.profile(loader)
print(f"\n{report}")

# region Checks
first, second = profiler.report.consumers
assert second.step_s >= 2 > first.step_s, (first, second)
assert report.findings[0].cause == "waiting", report
# endregion
