"""Blocks that die with their node are made again from the plan."""

import tempfile
from pathlib import Path

import numpy as np
import ray
from ray.cluster_utils import Cluster

cluster, calls = Cluster(), Path(tempfile.mkdtemp())
cluster.add_node(num_cpus=0, object_store_memory=200e6, include_dashboard=False)
doomed = cluster.add_node(num_cpus=1, object_store_memory=200e6)
ray.init(address=cluster.address)


def expand(batch):
    tempfile.mkdtemp(dir=calls)
    return {"id": batch["id"], "data": np.zeros((len(batch["id"]), 50_000), np.uint8)}


ids = ray.data.range(40, override_num_blocks=4)
blocks = ids.map_batches(expand, batch_size=None).materialize()
print("calls so far:", len(list(calls.iterdir())))

cluster.add_node(num_cpus=1, object_store_memory=200e6)
cluster.remove_node(doomed, allow_graceful=False)

print("every row once:", sorted(row["id"] for row in blocks.iter_rows()) == list(range(40)))
print("calls in the end:", len(list(calls.iterdir())))
ray.shutdown()
cluster.shutdown()
