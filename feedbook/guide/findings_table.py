"""The directive that shows how the profiler did on the benchmark's slow jobs."""

from html import escape
from itertools import groupby

from docutils import nodes

from feedbook.bench.results import Measurement
from feedbook.guide.bench_tables import ResultsDirective

_HEADINGS = ["Mistake", "First finding", "Cure", "Run (s)", "Predicted (s)", "Saved (s)", "Claim"]
_MISS = " \N{BALLOT X}"


class BenchFindings(ResultsDirective):
    """The argument names the case."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        (case,) = self.cases()
        jobs, rows = case.measurements, []
        for area, members in groupby(jobs, key=lambda job: job.notes["area"]):
            rows.append(f'<tr><th colspan="{len(_HEADINGS)}">{escape(area.capitalize())}</th></tr>')
            rows += map(_row, members)
        summary = (
            f"Of {len(jobs)} jobs, the first finding is right in {sum(map(_is_right, jobs))}. "
            f"The cure makes {sum(_saved_s(job) > 0 for job in jobs)} faster, and the prediction "
            f"is within a factor of two in {sum(map(_is_close, jobs))}. In "
            f"{sum(map(_is_healthy, jobs))} of the cured runs, no finding claims over a fifth. "
            f"A wrong cause, prediction or claim is marked{_MISS}."
        )
        head = "".join(f"<th>{heading}</th>" for heading in _HEADINGS)
        body = "".join(rows)
        table = f'<table class="table"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
        method = f"<p>Each time is from a single run. {self.where_and_how([case])}</p>"
        html = f'<div class="bench"><div tabindex="0">{table}</div>{method}</div>'
        return [nodes.paragraph(text=summary), nodes.raw("", html, format="html")]


def _saved_s(job: Measurement) -> float:
    return job.median_s - job.notes["cured_s"]


def _is_right(job: Measurement) -> bool:
    return job.notes["found"] == job.notes["cause"]


def _is_close(job: Measurement) -> bool:
    return _saved_s(job) / 2 <= (job.notes["saves_s"] or 0) <= 2 * _saved_s(job)


def _is_healthy(job: Measurement) -> bool:
    return job.notes["cured_claim"] <= 0.2


def _row(job: Measurement) -> str:
    notes = job.notes
    cells = [
        notes["mistake"],
        (notes["found"] or "none") + ("" if _is_right(job) else _MISS),
        notes["cure"],
        f"{job.median_s:.1f}",
        f"{notes['saves_s'] or 0:.1f}" + ("" if _is_close(job) else _MISS),
        f"{_saved_s(job):.1f}",
        f"{notes['cured_claim']:.0%}" + ("" if _is_healthy(job) else _MISS),
    ]
    return f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in cells)}</tr>"
