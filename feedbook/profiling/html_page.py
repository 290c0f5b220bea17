"""A report as one HTML page with no script and no outside resource."""

import heapq
from html import escape
from pathlib import Path

from feedbook.profiling.measurements import Run, Span
from feedbook.profiling.text import HEADINGS, run_summary, table_rows
from feedbook.profiling.verdict import Bottleneck
from feedbook.values import format_bytes

_WIDTH = 1000


def render_html(run: Run, verdict: Bottleneck) -> str:
    style = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
    evidence = "".join(f"<li>{escape(line)}</li>" for line in verdict.evidence)
    headings = "".join(f"<th>{heading}</th>" for heading in HEADINGS)
    rows = "".join(
        f'<tr class="{"function" if is_function else "operator"}">'
        + "".join(f"<td>{escape(cell)}</td>" for cell in cells)
        + "</tr>"
        for is_function, cells in table_rows(run)
    )
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>feedbook profile</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><style>{style}</style></head>
<body><h1>{escape(verdict.sentence)}</h1><ul>{evidence}</ul>
<p class="advice">{escape(verdict.advice)}</p><p>{" ".join(run_summary(run))}</p>
<div class="scroll"><table><tr>{headings}</tr>{rows}</table></div>
<h2>Task timeline</h2>{_timeline(run)}{_axis(run)}
<h2>Object store memory</h2>{_memory(run)}{_axis(run)}</body></html>"""


def _timeline(run: Run) -> str:
    parts, scale = [], _WIDTH / run.wall_s
    for number, operator in enumerate(op for op in run.operators if op.spans):
        placed = _lanes(operator.spans)
        lanes = 1 + max(lane for lane, _ in placed)
        bars = "".join(
            f"M{start * scale:.1f} {lane}h{max((end - start) * scale - 1, 0.5):.1f}v.85"
            f"H{start * scale:.1f}z"
            for lane, (start, end) in placed
        )
        shape = f'<path class="colour-{number % 4}" d="{bars}"/>'
        parts.append(_plot(operator.name, shape, lanes, min(14 * lanes, 140)))
    return "".join(parts) or "<p>No task ran.</p>"


def _lanes(spans: list[Span]) -> list[tuple[int, Span]]:
    """Give each task a lane, so that tasks that overlap lie in different ones."""
    ends: list[tuple[float, int]] = []
    placed = []
    for start, end in sorted(spans):
        lane = heapq.heappop(ends)[1] if ends and ends[0][0] <= start else len(ends)
        heapq.heappush(ends, (end, lane))
        placed.append((lane, (start, end)))
    return placed


def _memory(run: Run) -> str:
    peak = run.peak_store_bytes
    points = " ".join(
        f"{s.time_s * _WIDTH / run.wall_s:.1f},{100 - 96 * s.store_bytes / (peak or 1):.1f}"
        for s in run.samples
    )
    capacity = format_bytes(run.resources.get("object_store_memory", 0))
    label = f"From zero to the peak of {format_bytes(peak)}, in a store of {capacity}"
    return _plot(label, f'<polyline points="{points}"/>', 100, 120)


def _plot(label: str, shape: str, units_high: int, pixels_high: int) -> str:
    return (
        f"<figure><figcaption>{escape(label)}</figcaption>"
        f'<svg viewBox="0 0 {_WIDTH} {units_high}" height="{pixels_high}" '
        f'preserveAspectRatio="none">{shape}</svg></figure>'
    )


def _axis(run: Run) -> str:
    ticks = "".join(f"<span>{run.wall_s * quarter / 4:.1f} s</span>" for quarter in range(5))
    return f'<div class="axis">{ticks}</div>'
