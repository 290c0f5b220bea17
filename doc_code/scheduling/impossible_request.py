"""A request that no node can meet waits, and one that fits runs."""

# Needs Ray 2.58, for `execution_no_progress_timeout_s`.

import logging
import textwrap
from unittest.mock import patch

import ray
from ray.data._internal.execution import resource_manager
from ray.data.exceptions import ExecutionTimeoutError

# region Set-up: catch Ray's warning, and have it come at once instead of after 60 s
warnings = []


class Catch(logging.Handler):
    def emit(self, record):
        warnings.append(record.getMessage())


def fails_with(dataset):
    logger, handler = resource_manager.logger, Catch()
    logger.addHandler(handler)
    logger.setLevel(logging.WARNING)
    try:
        with patch.object(resource_manager, "STARVATION_WARNING_DELAY_S", 0):
            dataset.take_all()
    except ExecutionTimeoutError as error:
        return f"{type(error).__name__}: {error}".split("If this is expected")[0]
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)
    raise AssertionError("the request was met")


def work(batch):
    return batch


# endregion

source = ray.data.from_items(list(range(4)), override_num_blocks=2)
largest = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])

too_large = source.map_batches(work, num_cpus=largest + 1)  # the fault
too_large.context.execution_no_progress_timeout_s = 1
message = fails_with(too_large)
print(f"num_cpus={largest + 1:g}, and the largest node has {largest:g}:")
for line in [*warnings, *message.splitlines()]:
    print(textwrap.fill(line, 88))

rows = source.map_batches(work, num_cpus=largest).take_all()  # the cure
print(f"\nnum_cpus={largest:g}: {len(rows)} rows")

# region Checks
assert "may hang forever" in "".join(warnings), f"Ray's warnings were {warnings}"
assert len(rows) == 4, f"the cure returned {len(rows)} rows of 4"
# endregion
