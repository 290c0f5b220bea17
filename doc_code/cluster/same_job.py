"""The same job on one node and then on two, with its own module sent along."""

import tempfile
import time
from pathlib import Path

import ray
from ray.cluster_utils import Cluster

# region Set-up: a project folder that holds pricing.py, and a cluster of one node
project = Path(tempfile.mkdtemp())
(project / "pricing.py").write_text("def with_tax(cents):\n    return cents * 5 // 4\n")

cluster = Cluster()
cluster.add_node(num_cpus=1, include_dashboard=False)


def add_second_node():
    """Returns once a worker on the new node has imported Ray Data."""
    cluster.add_node(num_cpus=1, resources={"second": 1})
    warm_up = ray.remote(lambda: __import__("ray.data").__name__)
    ray.get(warm_up.options(resources={"second": 1}).remote())


# endregion


def price(batch):
    import pricing  # Not installed anywhere: it comes with working_dir.

    time.sleep(0.25)  # Stands for real work.
    node = ray.get_runtime_context().get_node_id()
    return {"cents": [pricing.with_tax(batch["id"]).sum()], "node": [node]}


def job():
    rows = ray.data.range(1600, override_num_blocks=16).map_batches(price).take_all()
    nodes = {row["node"] for row in rows}
    print(f"{sum(row['cents'] for row in rows)} cents, nodes used: {len(nodes)}")


ray.init(address=cluster.address, runtime_env={"working_dir": str(project)})
job()

add_second_node()
job()
ray.shutdown()
cluster.shutdown()
