"""One module for each cause. To add a cause, add a module here and a section to the guide.

A module has a function ``find(run)`` that yields findings. Those that would save little are
dropped, unless the module sets a lower ``LEAST_S``.
"""
