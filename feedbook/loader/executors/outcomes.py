"""Carries a call's result, or its error with the traceback, out of another process."""

import pickle
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple


class RemoteTraceback(Exception):
    """Shows where in the worker an error came from, as its cause."""


class Failure(NamedTuple):
    error: Exception
    traceback: str

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        text = "".join(traceback.format_exception(error))
        try:
            return cls(pickle.loads(pickle.dumps(error)), text)
        except Exception:  # Such as a class that was defined in a function.
            stand_in = RuntimeError(f"{type(error).__name__}: {error}")
            stand_in.__notes__ = getattr(error, "__notes__", [])
            return cls(stand_in, text)


def outcome_of(call: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return call(*arguments)
    except Exception as error:
        return Failure.of(error)


def result_of(outcome: Any) -> Any:
    if isinstance(outcome, Failure):
        raise outcome.error from RemoteTraceback(f"\n{outcome.traceback}")
    return outcome
