"""Estimates the time that goes into scheduling many tasks that each do little."""

from collections.abc import Iterator

from feedbook.profiling.measurements import Operator, Run, Span

_MANY_TASKS = 60
_TINY_TASK_S, _STRETCHED_TASK_S = 0.03, 0.1
_SMALL_BLOCK_BYTES = 2_000_000
_FIXED_TASK_S = 0.01  # What a task takes even with no rows.


def is_tiny(run: Run, op: Operator) -> bool:
    if op.tasks < _MANY_TASKS * max(op.runs, 1) or op.bytes > _SMALL_BLOCK_BYTES * op.tasks:
        return False
    if not op.spans:
        return False
    # A busy machine stretches every task, but not the share of the time that their work explains.
    window_s = max(end for _, end in op.spans) - min(start for start, _ in op.spans)
    explains_little = op.wall_s / min(run.slots(op), run.cores) < window_s / 3
    return op.wall_s / op.tasks < (_STRETCHED_TASK_S if explains_little else _TINY_TASK_S)


def overhead_s(run: Run, operators: list[Operator]) -> float:
    """While these operators ran, the time that neither their rows nor anything else explains."""
    timeline, windows = run.timeline, dict[str, Span]()
    for op in operators:
        for task in op.task_list:
            start, end = windows.get(task.execution, (task.start, task.end))
            windows[task.execution] = min(start, task.start), max(end, task.end)
    spans = list(windows.values()) or [span for op in operators for span in op.spans]
    window = timeline.during([*spans] if windows else [(min(spans)[0], max(spans)[1])])
    fixed_s = sum(min(op.wall_s, _FIXED_TASK_S * op.tasks) for op in operators)
    work_s = (timeline.seconds(window * timeline.working) - fixed_s) / run.cores
    others = [op for op in run.operators if not any(op is one for one in operators)]
    floors_s = [timeline.needs_s(op, window) for op in others]
    floor_s = max([work_s, timeline.seconds(window * timeline.stepping), *floors_s])
    return max(0.0, timeline.seconds(window) - floor_s)


def partitioned(run: Run) -> Iterator[tuple[Operator, list[Operator]]]:
    """Each shuffle's last operator, with those whose number of tasks its partitions decide."""
    seen = set()
    for execution in run.executions:
        operators = execution.operators
        for position, op in enumerate(operators):
            following = operators[position + 1 :]
            is_last = not (following and following[0].partitions and following[0].steps == op.steps)
            if op.partitions and is_last and id(op) not in seen:
                seen.add(id(op))
                chain = [op]
                for later in following:
                    if later.partitions:
                        break
                    chain.append(later)
                yield op, chain
