"""One pass over two mixed and packed corpora through each named loader, all treated alike."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import data
import numpy as np
import packing_peers
import pyarrow as pa
from harness import REPEATS, measure, scaled
from packing_peers import LENGTH, WEIGHTS

DOCUMENT_TOKENS, GROUP_DOCUMENTS = 600, 2000


def corpus(name: str) -> Callable[[int, int], pa.Table]:
    """Prose has the odd tokens, so that any batch shows the shares."""

    def make(start: int, stop: int) -> pa.Table:
        rng = np.random.default_rng([start, len(name)])
        sizes = 1 + rng.gamma(2, (DOCUMENT_TOKENS - 1) / 2, stop - start).round().astype(np.int32)
        tokens = 2 * rng.integers(1, 50_000, sizes.sum(), np.int32) + np.int32(name == "prose")
        offsets = np.cumsum([0, *sizes], dtype=np.int32)
        return pa.table({"tokens": pa.ListArray.from_arrays(offsets, tokens)})

    make.__name__ = name
    return make


def compare(size: str, name: str) -> None:
    tokens = scaled(float(size))
    corpora = {
        own: data.parquet_of(
            corpus(own), round(tokens * weight / DOCUMENT_TOKENS), GROUP_DOCUMENTS, True
        )
        for own, weight in WEIGHTS.items()
    }
    tempfile.tempdir = tempfile.mkdtemp()
    epoch, settings = getattr(packing_peers, name)(corpora)
    os.sync()
    firsts, seconds, counts = [], [], []

    def run(setting: dict[str, Any], checks: bool = False) -> bool:
        """Whether it gave the tokens of about one pass. Dropped tails may lose a few."""
        began, given, real, prose = time.perf_counter(), 0, 0, 0
        for batch in epoch(**setting):
            if not given:
                firsts.append(time.perf_counter() - began)
            given += len(values := batch["tokens"]) * LENGTH
            if checks:
                assert values.shape[1] == LENGTH
                real, prose = real + np.count_nonzero(values), prose + int((values & 1).sum())
        seconds.append(time.perf_counter() - began)
        counts.append(given)
        print(f"{name} with {setting}: {seconds[-1]:.2f} s, {given:,} tokens", flush=True)
        if checks:
            assert real > 0.99 * given, f"{1 - real / given:.1%} is padding"
            assert abs(prose / real - WEIGHTS["prose"]) < 0.02, f"{prose / real:.1%} is prose"
        return abs(given / tokens - 1) < 0.03

    def notes() -> dict[str, Any]:
        return {
            "setting": ", ".join(f"{key}={value}" for key, value in best.items()),
            "million_tokens_per_s": round(counts[-1] / statistics.median(seconds[-REPEATS:]) / 1e6),
            "first_batch_s": round(statistics.median(firsts[-REPEATS:]), 2),
        }

    def seconds_with(setting: dict[str, Any]) -> float:
        run(setting)
        return seconds[-1]

    run(settings[0], checks=True)
    best = min(settings, key=seconds_with) if len(settings) > 1 else settings[0]
    measure(name.replace("_", " "), lambda: run(best), True, tokens // LENGTH, notes=notes)
    shutil.rmtree(tempfile.tempdir)


if __name__ == "__main__":  # Grain's workers import this file.
    size, *names = sys.argv[1:]
    if len(names) == 1:
        compare(size, *names)
    for name in names if len(names) > 1 else ():
        subprocess.run([sys.executable, __file__, size, name], check=True)
