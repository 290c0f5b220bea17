"""Times a workload, checks its answer and reports to `feedbook bench run`."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

SCALE = float(os.environ["FEEDBOOK_BENCH_SCALE"])
# On a cluster that grows, the wait for nodes is part of the time, and only one run has it.
COLD_START = "COLD_START" in os.environ
REPEATS = 1 if COLD_START else int(os.environ["FEEDBOOK_BENCH_REPEATS"])


def scaled(count: float) -> int:
    return max(1, round(count * SCALE))


def connect(warm: bool = True, **options: Any) -> None:
    """Join the case's cluster and start its workers, so that no timing includes that."""
    import ray

    for module in list(sys.modules.values()):  # Workers cannot import this folder.
        file = getattr(module, "__dict__", {}).get("__file__") or "/"
        if Path(file).is_relative_to(Path(__file__).parent):
            ray.cloudpickle.register_pickle_by_value(module)
    ray.init(**options)
    if COLD_START or not warm:
        return
    blocks = 4 * int(ray.cluster_resources().get("CPU", 1))
    ray.data.range(blocks, override_num_blocks=blocks).map(
        lambda row: time.sleep(0.1) or row
    ).take_all()


def in_memory(dataset: Any) -> Any:
    """Leaves the read out of the timing. On a cold start there is no node to hold the rows yet."""
    return dataset if COLD_START else dataset.repartition(8).materialize()


def live_nodes() -> dict[str, int]:
    import ray

    return {"nodes_at_end": sum(node["Alive"] for node in ray.nodes())}


def measure(
    name: str,
    run: Callable[[], Any],
    expected: Any,
    rows: int,
    repeats: int = REPEATS,
    answer: Callable[[Any], Any] = lambda result: result,
    notes: Callable[[], dict[str, Any]] = dict,
) -> None:
    """``answer`` turns the result into what is compared, outside the timing."""
    spans = []
    for _ in range(min(repeats, REPEATS)):
        began = time.time()
        result = run()
        spans.append([began, time.time()])
        if not agrees(found := answer(result), expected):
            sys.exit(f"{name} gave a wrong answer: {str(found)[:500]}, not {str(expected)[:500]}")
        del result
    report(name, spans, rows, notes() | (live_nodes() if COLD_START else {}))


def measure_fastest(
    name: str,
    batches: Callable[..., Iterable[Any]],
    settings: list[dict[str, Any]],
    checksum: Callable[[Iterable[Any]], Any],
    expected: Any,
    rows: int,
    consume: Callable[[Iterable[Any]], Any] | None = None,
    notes: Callable[[], dict[str, Any]] = dict,
) -> None:
    """A first epoch warms up and checks every value. One for each setting then picks the best."""
    consume = consume or tally

    def seconds(setting: dict[str, Any]) -> float:
        began = time.perf_counter()
        consume(batches(**setting))
        print(f"{name} with {setting}: {(taken := time.perf_counter() - began):.2f} s", flush=True)
        return taken

    if not agrees(found := checksum(batches(**settings[0])), expected):
        sys.exit(f"{name} gave wrong values: {found}, not {expected}")
    best = min(settings, key=seconds) if len(settings) > 1 else settings[0]
    chosen = {"setting": ", ".join(f"{key}={value}" for key, value in best.items())}
    run = lambda: consume(batches(**best))  # noqa: E731
    measure(name, run, tally_of_range(rows), rows, notes=lambda: notes() | chosen)


def report(name: str, spans: list[list[float]], rows: int, notes: dict[str, Any]) -> None:
    line = json.dumps({"name": name, "spans": spans, "rows": rows, "notes": notes})
    print(line, flush=True)
    with open(os.environ["FEEDBOOK_BENCH_OUTPUT"], "a") as output:
        print(line, file=output)


def agrees(found: Any, expected: Any) -> bool:
    """Floats may differ by the order in which they were added. Nothing else may."""
    if isinstance(expected, list | tuple):
        return len(found) == len(expected) and all(map(agrees, found, expected))
    if isinstance(expected, float):
        return abs(float(found) - expected) <= 1e-7 * max(1.0, abs(expected))
    return found == expected


def tally(batches: Any, column: str = "id") -> tuple[int, int]:
    """The count and checksum of an integer column, in any kind of batch."""
    import numpy as np

    rows = total = 0
    for batch in batches:
        values = np.asarray(batch[column])
        rows, total = rows + len(values), total + int(values.sum())
    return rows, total


def tally_of_range(count: int) -> tuple[int, int]:
    return count, count * (count - 1) // 2


def blocks_of(dataset: Any) -> Any:
    return dataset.iter_batches(batch_size=None, batch_format="pyarrow")
