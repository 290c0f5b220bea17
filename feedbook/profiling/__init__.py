"""Runs a Ray Data job once and names what limits it.

It needs no dashboard and no metrics server, and the workers need no feedbook.
"""

from feedbook.profiling.profiler import Profiler, profile
from feedbook.profiling.report import Report
from feedbook.profiling.verdict import Bottleneck

__all__ = ["Bottleneck", "Profiler", "Report", "profile"]
