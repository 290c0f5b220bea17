"""The released import path of `feedbook.storage.retry`."""

from feedbook.storage.retry import Result, RetryPolicy, StorageError, logger

__all__ = ["Result", "RetryPolicy", "StorageError", "logger"]
