"""The same job on one node and then on two, with its own module sent along."""

import tempfile
import time
from pathlib import Path

import ray
from ray.cluster_utils import Cluster

project = Path(tempfile.mkdtemp())
(project / "pricing.py").write_text("def with_tax(cents):\n    return cents * 5 // 4\n")


def price(batch):
    import pricing  # which is not installed anywhere

    time.sleep(0.3)
    node = ray.get_runtime_context().get_node_id()
    return {"cents": [pricing.with_tax(batch["id"]).sum()], "node": [node]}


def job():
    orders = ray.data.range(1600, override_num_blocks=16)
    rows = orders.map_batches(price, batch_size=None).take_all()
    nodes = {row["node"] for row in rows}
    return f"{sum(row['cents'] for row in rows)} cents, nodes used: {len(nodes)}"


cluster = Cluster()
cluster.add_node(num_cpus=1, include_dashboard=False)
ray.init(address=cluster.address, runtime_env={"working_dir": str(project)})
print(job())

cluster.add_node(num_cpus=1)
print(job())
ray.shutdown()
cluster.shutdown()
