import random
from types import SimpleNamespace

from feedbook.pipeline.summary import advise, estimate
from feedbook.pipeline.windowing import WindowSize


def test_windows_keep_the_order_and_are_as_full_as_the_budget_allows():
    rng = random.Random(0)
    for _ in range(500):
        blocks = [SimpleNamespace(bytes=rng.randint(1, 50)) for _ in range(rng.randint(0, 20))]
        budget = rng.randint(1, 120)
        windows = list(WindowSize(bytes=budget).cut(blocks))
        assert [block for window in windows for block in window] == blocks
        sizes = [sum(block.bytes for block in window) for window in windows]
        assert all(size <= budget or len(w) == 1 for size, w in zip(sizes, windows, strict=True))
        assert all(size + w[0].bytes > budget for size, w in zip(sizes, windows[1:], strict=False))


def test_advice_counts_every_window_in_flight():
    summary = estimate(WindowSize(blocks=30), blocks=300, total_bytes=300)
    assert (summary.windows, summary.bytes_per_window) == (10, 30)
    assert advise(summary, None, cpus=2, store_bytes=100).advice == []
    assert "3 in flight" in advise(summary, 30, cpus=2, store_bytes=100).advice[0]
    assert "2 in flight" in advise(summary, None, cpus=2, store_bytes=60).advice[0]
    assert "Too few blocks" in advise(summary, None, cpus=64, store_bytes=10**6).advice[0]
