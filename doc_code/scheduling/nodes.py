"""On three real nodes, small tasks spread out and large inputs attract their tasks."""

import time

import numpy as np
import ray
from ray.cluster_utils import Cluster

# region Set-up: a head, two nodes labelled rack=a and rack=b, and two steps
cluster = Cluster()
cluster.add_node(num_cpus=0, object_store_memory=200e6, include_dashboard=False)
rack_of = {}
for rack in "ab":
    node = cluster.add_node(
        num_cpus=1, object_store_memory=400e6, labels={"rack": rack}
    )
    rack_of[node.node_id] = rack
ray.init(address=cluster.address)


def locate(batch):
    time.sleep(0.1)
    return {"node": [ray.get_runtime_context().get_node_id()]}


def large_block(batch):
    return {"data": np.zeros((1, 60_000_000), np.uint8)}


def racks(dataset):
    return sorted({rack_of[row["node"]] for row in dataset.take_all()})


# endregion

small = ray.data.range(12, override_num_blocks=12)
spread = racks(small.map_batches(locate))
print("small blocks ran on:", spread)

chosen = racks(small.map_batches(locate, label_selector={"rack": "b"}))
print("with a label selector:", chosen)

followed = {}
for rack in "ab":
    large = ray.data.range(1).map_batches(
        large_block, batch_size=1, label_selector={"rack": rack}
    )
    followed[rack] = racks(large.materialize().map_batches(locate))
    print(f"a 60 MB block made on {rack} was processed on:", followed[rack])

ray.shutdown()
cluster.shutdown()

# region Checks
assert spread == ["a", "b"], f"small blocks ran only on {spread}"
assert chosen == ["b"], f"the selector for b gave {chosen}"
assert followed == {"a": ["a"], "b": ["b"]}, f"large blocks moved: {followed}"
# endregion
