"""Windows and epochs over Ray Data's streaming execution.

A pipeline gives the dataset's rows in the dataset's order, one window at a time, and prepares the
next window while you consume this one. Leaving a loop stops the work and frees the blocks.
"""

from feedbook.pipeline.pipeline import Pipeline
from feedbook.pipeline.shares import Share
from feedbook.pipeline.summary import Summary

__all__ = ["Pipeline", "Share", "Summary"]
