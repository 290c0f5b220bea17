import os
from pathlib import Path

import numpy as np
import pytest
import ray

import feedbook


@pytest.mark.slow
def test_spilled_bytes_match_the_spill_folder_and_belong_to_one_run(small_store):
    def expand(batch):
        return {"data": np.zeros((5, 1_000_000), np.uint8)}

    dataset = ray.data.range(50, override_num_blocks=50).map_batches(expand, batch_size=None)
    with feedbook.Profiler(dataset) as profiler:
        kept = dataset.materialize()
    files = Path(os.environ["RAY_TMPDIR"]).glob("ray/session_latest/ray_spilled_objects*/*")
    on_disk = sum(file.stat().st_size for file in files)
    assert profiler.report.bottleneck.kind == "spilling"
    assert on_disk > 140e6
    # A last spill, of at most one store, may still be under way.
    assert profiler.report.spilled_bytes == pytest.approx(on_disk, abs=100e6)
    assert profiler.report.peak_store_bytes > 40e6
    del kept

    assert feedbook.profile(dataset.randomize_block_order()).bottleneck.kind == "spilling"
    assert feedbook.profile(ray.data.range(100)).spilled_bytes == 0
