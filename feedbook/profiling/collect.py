"""Turns Ray's records of single blocks into totals for each operator and function."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from feedbook.profiling.measurements import Operator, Work
from feedbook.ray_private.executions import OperatorFacts


def labels(operators: list[OperatorFacts]) -> list[str]:
    """Names that stay the same in every execution of a plan. A repeated one gets a number."""
    names = [operator.name for operator in operators]
    counts = (names[: position + 1].count(name) for position, name in enumerate(names))
    return [name if n == 1 else f"{name} #{n}" for name, n in zip(names, counts, strict=True)]


def collect(executions: Iterable[list[OperatorFacts]], began: float) -> list[Operator]:
    """Add up the executions of a run, such as its epochs. ``began`` is a Unix time."""
    operators: dict[str, Operator] = {}
    counted: set[tuple[float, float]] = set()
    for execution in executions:
        for label, facts in zip(labels(execution), execution, strict=True):
            for phase, blocks in facts.blocks.items():
                name = label if len(facts.blocks) == 1 else f"{label}: {phase}"
                operator = operators.setdefault(name, Operator(name))
                operator.request = {key: n for key, n in facts.request.items() if n}
                operator.uses_actors, operator.max_tasks = facts.uses_actors, facts.max_tasks
                _add_blocks(operator, blocks, began, counted)
    return list(operators.values())


def _add_blocks(
    operator: Operator, blocks: list[Any], began: float, counted: set[tuple[float, float]]
) -> None:
    tasks = defaultdict(list)
    for number, block in enumerate(blocks):
        timing = block.exec_stats
        identity = timing and (timing.start_time_s, timing.wall_time_s)
        # Operators such as Limit pass on blocks that carry the timing of whatever made them.
        if not timing or identity in counted or (timing.start_unix_time_s or 0) < began - 1:
            operator.blocks += 1
            operator.rows += block.num_rows or 0
            operator.bytes += block.size_bytes or 0
            continue
        counted.add(identity)
        tasks[-1 - number if timing.task_idx is None else timing.task_idx].append(block)
    for task in tasks.values():
        _add_task(operator, sorted(task, key=lambda block: block.exec_stats.start_time_s), began)


def _add_task(operator: Operator, blocks: list[Any], began: float) -> None:
    timings = [block.exec_stats for block in blocks]
    operator.add_task(
        wall_s=sum(timing.wall_time_s for timing in timings),
        cpu_s=sum(timing.cpu_time_s or 0 for timing in timings),
        blocks=len(blocks),
        rows=sum(block.num_rows or 0 for block in blocks),
        bytes=sum(block.size_bytes or 0 for block in blocks),
    )
    end = timings[-1].start_unix_time_s + timings[-1].wall_time_s
    operator.spans.append((timings[0].start_unix_time_s - began, end - began))

    last = blocks[-1].task_exec_stats  # Meters are cumulative, so the last block has the totals.
    meters = [m for m in (last.custom_op_stats if last else []) if isinstance(m, dict)]
    for number, meter in enumerate(sorted(meters, key=lambda meter: meter["position"])):
        if number == len(operator.functions):
            operator.functions.append(Work(meter["function"]))
        operator.functions[number].add_task(**meter["totals"])
