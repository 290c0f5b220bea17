"""A partition that asks for more memory than any node has free never starts."""

# Needs Ray 2.58, for `execution_no_progress_timeout_s`.

import textwrap

import numpy as np
import pyarrow as pa
import ray
from ray.data.exceptions import ExecutionTimeoutError
from ray.util import placement_group, remove_placement_group

# region Set-up: make 8 MB of rows, and reserve all but 20 MB of the node's memory
table = pa.table({"key": np.arange(1_000_000) % 16})
free = 20_000_000
reservation = placement_group([{"memory": ray.cluster_resources()["memory"] - free}])
assert reservation.wait(60), "something else holds the node's memory"
# endregion


def size(group):
    return {"rows": [len(group["key"])]}


def count_groups(num_partitions, timeout_s):
    rows = ray.data.from_arrow(table)
    rows.context.execution_no_progress_timeout_s = timeout_s
    groups = rows.groupby("key", num_partitions=num_partitions)
    return len(groups.map_groups(size).take_all())


stall = ""
try:
    print("4 partitions:", count_groups(num_partitions=4, timeout_s=60), "groups")
    count_groups(num_partitions=1, timeout_s=2)
except ExecutionTimeoutError as error:
    stall = str(error)
finally:
    remove_placement_group(reservation)

# region Checks, and the two lines of the message that matter
assert "partitions=1" in stall, f"only 1 partition should stall, but got {stall!r}"
(reducer,) = [line for line in stall.splitlines() if "Reduce" in line]
print("1 partition: ExecutionTimeoutError")
print(" ", stall.split(" of scheduling time")[0])
print(textwrap.fill(reducer, 80, subsequent_indent="    "))
# endregion
