"""A transform gives the same batches in threads, in processes and on Ray."""

import tempfile

import pyarrow as pa
import pyarrow.parquet as pq
import ray

import feedbook

# region Set-up: a Parquet file of the ids 0 to 5
folder = tempfile.mkdtemp()
pq.write_table(pa.table({"id": range(6)}), f"{folder}/ids.parquet")
# endregion


def with_noise(batch, rng):
    return (batch["id"] + rng.random(len(batch["id"]))).round(2)


for executor in ["threads", "processes", "ray"]:
    if executor == "ray":
        ray.init(address="local", num_cpus=2)  # or the address of your cluster
    loader = feedbook.Loader(
        folder,
        global_batch_size=3,
        seed=0,
        transform=with_noise,
        executor=executor,
        workers=2,
    )
    print(f"{executor:>9}:", [values.tolist() for values in loader])
