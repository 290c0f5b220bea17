"""A killed worker loses no rows, but its function runs again, side effects included."""

import os
import signal
import tempfile
from pathlib import Path

import ray

root = Path(tempfile.mkdtemp())
(root / "by_key").mkdir()


def notify(row):
    with (root / "appended").open("a") as log:
        print(row["id"], file=log)
    (root / "by_key" / str(row["id"])).write_text("sent")
    if row["id"] == 14 and not (root / "killed").exists():
        (root / "killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return row


rows = ray.data.range(40, override_num_blocks=4).map(notify).take_all()
print("every row once:", sorted(row["id"] for row in rows) == list(range(40)))
print("appended to a log:", len((root / "appended").read_text().split()))
print("written by key:", len(list((root / "by_key").iterdir())))
