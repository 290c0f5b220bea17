"""An exception in your function ends the job, unless you list it for a retry."""

# Needs Ray 2.56, for `retried_map_errors` and `max_map_retries`.

import re
import tempfile
from pathlib import Path

import ray
from ray.exceptions import RayTaskError


# region Set-up: a step that calls a service, which times out on the first call
def job():
    called = Path(tempfile.mkdtemp(), "called")

    def call_service(batch):
        if not called.exists():
            called.touch()
            raise TimeoutError("the service timed out")
        return batch

    return ray.data.range(10, override_num_blocks=1).map_batches(call_service)


# endregion

try:
    job().take_all()
except RayTaskError as error:
    print("the default:", re.search("^TimeoutError.*", str(error), re.MULTILINE)[0])

context = ray.data.DataContext.get_current()
context.retried_map_errors = ["timed out"]
context.max_map_retries = 3
print("with retries:", len(job().take_all()), "rows")
