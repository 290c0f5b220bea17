"""The result of a profiled run, in each of its forms."""

import html
import json
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from feedbook.profiling.html_page import render_html
from feedbook.profiling.measurements import Run, Work
from feedbook.profiling.text import render_text
from feedbook.profiling.verdict import judge

FORMAT_VERSION = 1


class Report:
    """What a profiled run measured. Print it for a table, or show it in a notebook as HTML.

    Attributes:
        bottleneck: The verdict, a `Bottleneck`.
        operators: The job's stages, in plan order. Each has a ``name``, its number of ``tasks``,
            the ``blocks``, ``rows`` and ``bytes`` that it gave, ``wall_s`` and ``cpu_s`` (seconds,
            summed over its tasks) and ``skew`` (the longest task's time divided by the mean).
            ``functions`` lists the same fields for each function within it.
        consumer: Your loop's number of ``batches``, the seconds that it waited for them
            (``wait_s``) and the seconds that it worked on them (``step_s``).
        wall_s: The length of the run, in seconds.
        spilled_bytes: What the whole cluster moved from its object store to disk during the run.
        peak_store_bytes: The highest use of the cluster's object store that was sampled.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self.bottleneck = judge(run)
        self.operators = run.operators
        self.consumer = run.consumer
        self.wall_s = run.wall_s
        self.spilled_bytes = run.spilled_bytes
        self.peak_store_bytes = run.peak_store_bytes

    def to_dict(self) -> dict[str, Any]:
        """Everything, in types that JSON can hold, with a ``format_version``."""
        return {
            "format_version": FORMAT_VERSION,
            "wall_s": self.wall_s,
            "bottleneck": asdict(self.bottleneck),
            "operators": [
                _totals(operator)
                | {"functions": [_totals(function) for function in operator.functions]}
                | {"spans": [list(span) for span in operator.spans]}
                for operator in self.operators
            ],
            "consumer": asdict(self.consumer),
            "spilled_bytes": self.spilled_bytes,
            "peak_store_bytes": self.peak_store_bytes,
            "object_store": [[sample.time_s, sample.store_bytes] for sample in self._run.samples],
        }

    def to_json(self) -> str:
        """`to_dict` as JSON text."""
        return json.dumps(self.to_dict())

    def to_html(self, path: str | PathLike[str] | None = None) -> str:
        """The text of one HTML page, with a task timeline and a memory plot.

        Args:
            path: A file to save the page in as well. The default, None, saves nothing.
        """
        page = render_html(self._run, self.bottleneck)
        if path is not None:
            Path(path).write_text(page, encoding="utf-8")
        return page

    def _repr_html_(self) -> str:
        size = 'style="width: 100%; height: 46rem; border: 0"'
        return f'<iframe sandbox {size} srcdoc="{html.escape(self.to_html())}"></iframe>'

    def __repr__(self) -> str:
        return render_text(self._run, self.bottleneck)


def _totals(work: Work) -> dict[str, Any]:
    names = ("name", "tasks", "blocks", "rows", "bytes", "wall_s", "cpu_s", "skew")
    return {name: getattr(work, name) for name in names}
