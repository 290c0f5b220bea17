"""A killed worker loses no rows, but its function runs again, side effects included."""

import os
import signal
import tempfile
from pathlib import Path

import ray

# region Set-up: a folder, and a way for a worker to kill itself once
root = Path(tempfile.mkdtemp())
(root / "by_key").mkdir()


def die_once():
    if not (root / "killed").exists():
        (root / "killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)


# endregion


def notify(row):
    with (root / "log").open("a") as log:  # Not safe to repeat.
        print(row["id"], file=log)
    (root / "by_key" / str(row["id"])).write_text("sent")  # Safe to repeat.
    if row["id"] == 14:
        die_once()
    return row


rows = ray.data.range(40, override_num_blocks=4).map(notify).take_all()
print(f"result: {len(rows)} rows, {len({row['id'] for row in rows})} distinct ids")

logged = (root / "log").read_text().split()
twice = sorted({int(key) for key in logged if logged.count(key) > 1})
print(f"appended to a log: {len(logged)} lines, with {twice} twice")
print(f"written by key: {len(list((root / 'by_key').iterdir()))} files")
