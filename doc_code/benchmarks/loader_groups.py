"""The same rows, sorted by label, in large and in small row groups, within a 256 MB buffer."""

import statistics
from functools import partial
from pathlib import Path
from typing import Any

import data
import numpy as np
from harness import measure, scaled, tally, tally_of_range

from feedbook import Loader

LABELS, FILE_ROWS = 16, scaled(65_536)


def generate(folder: Path, group_rows: int) -> None:
    for label in range(LABELS):
        table = data.tokens(label * FILE_ROWS, (label + 1) * FILE_ROWS)
        data.pq.write_table(table, folder / f"{label:02}.parquet", group_rows)


def epoch(folder: str, mixes: list[int]) -> tuple[int, int]:
    def watched() -> Any:
        for step, batch in enumerate(
            Loader(folder, global_batch_size=256, seed=0, buffer_bytes=2**28)
        ):
            if step % 16 == 0:
                mixes.append(len(np.unique(batch["id"] // FILE_ROWS)))
            yield batch

    return tally(watched())


def compare(name: str, group_rows: int) -> None:
    files = data.cached(
        f"sorted-{FILE_ROWS}-{group_rows}", partial(generate, group_rows=group_rows)
    )
    rows, mixes = LABELS * FILE_ROWS, []
    run = partial(epoch, data.folder_of(files), mixes)
    run()
    measure(
        name,
        run,
        tally_of_range(rows),
        rows,
        notes=lambda: {"labels": round(statistics.mean(mixes), 1)},
    )


compare("2 MB groups", 2048)
compare("64 MB groups", 65_536)
