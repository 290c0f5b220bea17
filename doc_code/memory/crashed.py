"""A worker that Linux kills leaves a different error, with no word of memory."""

import os
import signal
import textwrap

import ray


@ray.remote(max_retries=0)  # a plain Ray task: Ray Data's would retry for ever
def work():
    os.kill(os.getpid(), signal.SIGKILL)  # what Linux does when RAM runs out


message = ""
try:
    ray.get(work.remote())
except ray.exceptions.WorkerCrashedError as error:
    message = f"ray.exceptions.{type(error).__name__}: {error}"
print(textwrap.fill(message, 88, break_on_hyphens=False))

# region Checks
assert "died unexpectedly" in message, f"the error was {message!r}"
# endregion
