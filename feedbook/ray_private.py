"""Every use of a name that Ray does not publish. tests/test_ray_private.py guards each one."""

from ray.data import DataContext


def set_current_context(context: DataContext) -> None:
    """Make ``context`` the one that new datasets copy."""
    DataContext._set_current(context)
