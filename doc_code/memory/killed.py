"""Make Ray's memory monitor kill a task, safely, and print its real message."""

import os
import re
import textwrap
import time
from pathlib import Path

import ray
from ray.cluster_utils import Cluster

# region Start a node with Ray's defaults, and read the monitor's settings from its log
os.environ["RAY_BACKEND_LOG_LEVEL"] = "info"
cluster = Cluster()
head = cluster.add_node(num_cpus=0, include_dashboard=False)
ray.init(address=cluster.address)
log = Path(head.get_logs_dir_path(), "raylet.out").read_text()
pattern = r"threshold at (\d+) bytes.*memory bytes: (\d+), monitor interval: (\d+)ms"
kill_at, ram, interval_ms = map(int, re.search(pattern, log).groups())
# endregion
print(f"default: kill at {kill_at / ram:.0%} of RAM, check every {interval_ms} ms\n")

# With a threshold of 0.1% of RAM, a second node is "full" from the start.
os.environ["RAY_memory_usage_threshold"] = "0.001"  # noqa: SIM112
cluster.add_node(num_cpus=1)


@ray.remote(max_retries=0)  # a plain Ray task: Ray Data's would retry for ever
def work():
    time.sleep(60)


message = ""
try:
    ray.get(work.remote())
except ray.exceptions.OutOfMemoryError as error:
    message = f"ray.exceptions.{type(error).__name__}: {error}"

# region Print the start of the long report, without the node's address
short = re.sub(r"\. (Memory on the node) \(.*?\)", r".\n\1 (IP, ID)", message)
for line in short.replace("Error: ", "Error:\n").splitlines()[:4]:
    print(textwrap.shorten(line.split(" (0.1%")[0], 88))
# endregion

# region Checks
assert "killed due to the node running low on memory" in message, message
# endregion
