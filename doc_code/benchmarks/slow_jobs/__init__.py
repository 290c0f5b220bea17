"""Jobs with one ordinary mistake each. Each has a twin that follows the profiler's cure."""

from slow_jobs import reads, shuffles, training, transforms, writes
from slow_jobs.common import JOBS

__all__ = ["JOBS", "reads", "shuffles", "training", "transforms", "writes"]
