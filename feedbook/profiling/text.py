"""A report as text for a terminal, and the wording that the HTML form shares."""

import textwrap
from collections.abc import Iterator

from feedbook.profiling.measurements import Run, Work
from feedbook.profiling.verdict import Bottleneck
from feedbook.values import format_bytes

HEADINGS = ["operator", "tasks", "blocks", "rows", "bytes", "wall s", "cpu s", "skew"]
_NAME_WIDTH = 36


def table_rows(run: Run) -> Iterator[tuple[bool, list[str]]]:
    """The cells of each row, and whether it is a function within the operator above."""
    for operator in run.operators:
        yield False, _cells(operator)
        if len(operator.functions) > 1:
            yield from ((True, _cells(function)) for function in operator.functions)


def run_summary(run: Run) -> list[str]:
    lines = [
        f"Run: {run.wall_s:.1f} s. Object store peak: {format_bytes(run.peak_store_bytes)}. "
        f"Spilled: {format_bytes(run.spilled_bytes)}."
    ]
    if (loop := run.consumer).batches:
        lines.append(
            f"Loop: {loop.batches:,} batches, {loop.wait_s:.1f} s waiting, "
            f"{loop.step_s:.1f} s in your step."
        )
    return lines


def render_text(run: Run, verdict: Bottleneck) -> str:
    rows = [HEADINGS]
    for is_function, (name, *numbers) in table_rows(run):
        indent = "  " * is_function
        first, *rest = textwrap.wrap(name.replace("->", " -> "), _NAME_WIDTH) or [""]
        rows += [[indent + first, *numbers], *([indent + part] for part in rest)]
    widths = [max(len(row[i]) for row in rows if len(row) > i) for i in range(len(HEADINGS))]
    table = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    ]
    head = [verdict.sentence, *(f"  {line}" for line in verdict.evidence), f"  {verdict.advice}"]
    return "\n".join(map(_printable, [*head, "", *table, "", *run_summary(run)]))


def _cells(work: Work) -> list[str]:
    counts = [f"{count:,}" for count in (work.tasks, work.blocks, work.rows)]
    times = [f"{work.wall_s:.2f}", f"{work.cpu_s:.2f}", f"{work.skew:.1f}"]
    return [work.name, *counts, format_bytes(work.bytes), *times]


def _printable(line: str) -> str:
    """Control characters in a name must not reach the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
