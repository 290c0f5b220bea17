"""The releases of Ray whose private names are known, and the error for any other."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata

TESTED = "2.52 to 2.61"


class UnsupportedRay(ImportError, ValueError):
    """The installed Ray lacks a name that one feature needs."""


def lacks(feature: str, error: object) -> str:
    return (
        f"{feature} does not work on Ray {metadata.version('ray')}, which has changed something "
        f"that it relies on ({error}). feedbook is tested on Ray {TESTED}."
    )


@contextmanager
def needed_by(feature: str) -> Iterator[None]:
    """Around code that reaches into Ray, and that runs none of the user's."""
    try:
        yield
    except UnsupportedRay:
        raise
    except (ImportError, AttributeError, TypeError) as error:
        raise UnsupportedRay(lacks(feature, error)) from error
