"""Settings that apply only for a while."""

from collections.abc import Iterator
from contextlib import contextmanager

from ray.data import DataContext


@contextmanager
def fresh_context() -> Iterator[None]:
    """Ray's default settings. Older releases have no ``DataContext.current``."""
    before = DataContext.get_current()
    DataContext._set_current(DataContext())
    try:
        yield
    finally:
        DataContext._set_current(before)
