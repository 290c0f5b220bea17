"""On three real nodes, small tasks spread out and large inputs attract their tasks."""

import time

import numpy as np
import ray
from ray.cluster_utils import Cluster

cluster = Cluster()
cluster.add_node(num_cpus=0, object_store_memory=200e6, include_dashboard=False)
nodes = {
    cluster.add_node(num_cpus=1, object_store_memory=400e6, labels={"rack": rack}).node_id: rack
    for rack in "ab"
}
ray.init(address=cluster.address)


def locate(batch):
    time.sleep(0.1)
    return {"node": [ray.get_runtime_context().get_node_id()]}


def large_block(batch):
    return {"data": np.zeros((1, 60_000_000), np.uint8)}


def racks(dataset, **options):
    rows = dataset.map_batches(locate, batch_size=None, **options).take_all()
    return sorted({nodes[row["node"]] for row in rows})


small = ray.data.range(12, override_num_blocks=12)
print("small blocks ran on:", racks(small))
print("with a label selector:", racks(small, label_selector={"rack": "b"}))

for rack in "ab":
    made = ray.data.range(1).map_batches(large_block, batch_size=1, label_selector={"rack": rack})
    print(f"a 60 MB block made on {rack} was processed on:", racks(made.materialize()))

ray.shutdown()
cluster.shutdown()
