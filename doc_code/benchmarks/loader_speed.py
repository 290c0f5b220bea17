"""One shuffled epoch through each named loader, each in a process of its own."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from importlib import metadata
from typing import Any

import data
import loader_peers
import numpy as np
from harness import measure, scaled, tally, tally_of_range

source, size, *names = sys.argv[1:]
kind, _, encoding = source.partition("+")
rows, group_rows = scaled(int(size)), {"tokens": data.TOKEN_GROUP_ROWS, "pictures": 64}[kind]
files = data.parquet_of(getattr(data, kind), rows, group_rows, encoding == "dictionaries")
firsts, mixes = [], []


def run() -> tuple[int, int]:
    began = time.perf_counter()

    def watched() -> Any:
        for step, batch in enumerate(epoch()):
            if step == 0:
                firsts.append(time.perf_counter() - began)
            if step % 16 == 0:
                mixes.append(len(np.unique(batch["id"] // group_rows)))
            assert batch.get("tokens", batch.get("image")).shape[1:] in ((256,), (224, 224, 3))
            yield batch

    return tally(watched())


def notes() -> dict[str, Any]:
    package = {"ray_data": "ray", "bare_pyarrow": "pyarrow", "feedbook_shards": "feedbook"}.get(
        names[0], names[0]
    )
    first_s, mix = round(statistics.median(firsts), 2), round(statistics.mean(mixes))
    return {"first_batch_s": first_s, "mix": mix, "version": metadata.version(package)}


if len(names) > 1:
    for name in names:
        subprocess.run([sys.executable, __file__, source, size, name], check=True)
else:
    tempfile.tempdir = tempfile.mkdtemp()
    epoch = getattr(loader_peers, names[0])(files)
    # Every loader starts alike: its conversion is on disk, and the files are in the page cache.
    os.sync()
    for file in files:
        data.read_bytes(file)
    run()
    repeats = 1 if rows > 500_000 and names[0] in ("datasets", "litdata", "grain") else 3
    measure(names[0].replace("_", " "), run, tally_of_range(rows), rows, repeats, notes=notes)
    shutil.rmtree(tempfile.tempdir)
