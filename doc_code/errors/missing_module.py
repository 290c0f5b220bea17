"""A module that your script can import may be missing on the workers."""

import importlib
import sys
import tempfile
from pathlib import Path

import ray
from ray.exceptions import RayTaskError

# region Set-up: import a module, taxes, from a folder that only this process searches
folder = tempfile.mkdtemp()
Path(folder, "taxes.py").write_text("def add(cents):\n    return cents * 5 // 4\n")
sys.path.append(folder)
taxes = importlib.import_module("taxes")
# endregion


def price(row):
    return {"cents": taxes.add(row["cents"])}


dataset = ray.data.from_items([{"cents": 100}])
try:
    dataset.map(price).take_all()
except RayTaskError as error:
    for line in str(error).splitlines():
        if "No module named" in line:
            print(line)

ray.cloudpickle.register_pickle_by_value(taxes)  # Send its code, not just its name.
print("cured:", dataset.map(price).take_all())

# region Clean-up
ray.cloudpickle.unregister_pickle_by_value(taxes)
sys.path.remove(folder)
del sys.modules["taxes"]
# endregion
