"""Settings that apply only for a while."""

from collections.abc import Iterator
from contextlib import contextmanager

from ray.data import DataContext


@contextmanager
def using(context: DataContext) -> Iterator[None]:
    """Ray's own ``DataContext.current``, which releases before 2.55 lack."""
    if hasattr(DataContext, "current"):
        with DataContext.current(context):
            yield
        return
    before = DataContext.get_current()
    DataContext._set_current(context)
    try:
        yield
    finally:
        DataContext._set_current(before)
