"""Lists the public calls of the installed Ray Data, and which of them give another dataset."""

import inspect
import re
from functools import cache
from types import FunctionType

MODULE = "ray.data"
_CLASSES = ("Dataset", "GroupedData", "DataIterator")
_CLASS_NAME = re.compile(rf"(?<![\w.])(?:Materialized)?({'|'.join(_CLASSES)})\b")


@cache
def public_calls() -> dict[str, str | None]:
    """Names such as ``ray.data.range`` and ``Dataset.map``, each with the class that it returns.

    A list of datasets counts as a dataset. Anything that is not one of Ray Data's three classes
    is None.
    """
    import ray.data
    from ray.data.grouped_data import GroupedData

    functions = {f"{MODULE}.{name}": getattr(ray.data, name) for name in ray.data.__all__}
    for owner in (ray.data.Dataset, GroupedData, ray.data.DataIterator):
        names = (name for name in dir(owner) if not name.startswith("_"))
        functions |= {f"{owner.__name__}.{name}": getattr(owner, name) for name in names}
    return {
        name: _class_returned_by(function)
        for name, function in sorted(functions.items())
        if inspect.isfunction(function)
    }


def _class_returned_by(function: FunctionType) -> str | None:
    is_source = function.__name__.startswith(("read_", "from_"))  # Some lack the annotation.
    returned = "Dataset" if is_source else str(function.__annotations__.get("return", ""))
    found = _CLASS_NAME.search(re.sub(r"ray\.data\.(\w+\.)*", "", returned))
    return found[1] if found else None
