"""Directives that draw on the guide's own files: the gallery and the benchmark results."""

from fnmatch import fnmatchcase
from html import escape
from pathlib import Path
from textwrap import fill
from typing import Any, ClassVar

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.util.docutils import SphinxDirective

from feedbook.bench.results import CaseResult, Measurement, Results
from feedbook.guide.catalog import Guide, examples_on, read_text
from feedbook.values import format_bytes

RESULTS = "doc_code/benchmarks/results.json"


class _GuideDirective(SphinxDirective):
    @property
    def guide(self) -> Guide:
        return Guide(Path(self.env.srcdir).parent)

    @property
    def results(self) -> Results:
        return Results.read(self.guide.root / RESULTS)

    def cases(self) -> list[CaseResult]:
        """The cases that the argument names. A page cannot quote one that is absent or failed."""
        chosen, cases = [], self.results.cases
        for pattern in self.arguments[0].split():
            found = [case for case in cases if fnmatchcase(case.name, pattern)]
            if not found or any(case.status != "passed" for case in found):
                raise self.error(f"{RESULTS} has no passed result for {pattern}.")
            chosen += sorted(found, key=lambda case: case.name)
        return chosen


class Gallery(_GuideDirective):
    """Every example as a card, under the title of its page."""

    required_arguments, final_argument_whitespace = 1, True

    def run(self) -> list[nodes.Node]:
        pages = [self.guide.page(name) for name in self.arguments[0].split()]
        if absent := {
            example.page.stem for example in self.guide.examples if example.page not in pages
        }:
            raise self.error(f"The gallery leaves out {sorted(absent)}.")
        found: list[nodes.Node] = []
        for page in pages:
            title = next(line[2:] for line in read_text(page).splitlines() if line.startswith("# "))
            cards = "".join(
                f"<li><small>{one.script.parent.name}/</small>"
                f'<a href="{page.stem}.html#{one.anchor}">{one.script.stem}</a>'
                f"{escape(one.summary)}</li>"
                for one in examples_on(page)
            )
            found.append(nodes.rubric(text=title))
            found.append(nodes.raw("", f'<ul class="cards">{cards}</ul>', format="html"))
        return found


class BenchSetup(_GuideDirective):
    """When and where the results were measured."""

    def run(self) -> list[nodes.Node]:
        results = self.results
        machine = "{cores} cores of {cpu} with {memory_gib} GiB".format(**results.hardware)
        versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
        passed = sum(case.status == "passed" for case in results.cases)
        text = f"Measured on {results.date} at scale {results.scale:g}, on {machine} ({versions}). "
        return [nodes.paragraph(text=f"{text}{passed} of {len(results.cases)} cases passed.")]


class BenchProfile(_GuideDirective):
    """The profiler's report that a case stored."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        (text,) = (
            m.notes["profile"] for c in self.cases() for m in c.measurements if "profile" in m.notes
        )
        text = "\n".join(fill(line, 100, subsequent_indent=4 * " ") for line in text.splitlines())
        return [nodes.literal_block(text, text, language="none")]


class BenchTable(_GuideDirective):
    """A table of measurements with a bar chart of their times, and the command that repeats them.

    ``only`` is a pattern for their names, ``against`` names the one that the others in its case are
    compared with, and ``notes`` lists ``key=Heading`` for more columns.
    """

    required_arguments, final_argument_whitespace = 1, True
    option_spec: ClassVar[dict[str, Any]] = dict.fromkeys(
        ("only", "against", "notes"), directives.unchanged
    )

    def run(self) -> list[nodes.Node]:
        notes = dict(
            one.strip().split("=") for one in self.options.get("notes", "").split(",") if one
        )
        against, cases = self.options.get("against"), self.cases()
        shown = {
            c.name: [
                m for m in c.measurements if fnmatchcase(m.name, self.options.get("only", "*"))
            ]
            for c in cases
        }
        headings = ["", "Seconds", "Rows/s", *[f"Speed against {against}"] * bool(against)]
        headings += [*notes.values(), "Peak memory", *["Spilled"] * (not against)]
        rows, slowest = [], max(m.median_s for found in shown.values() for m in found)
        for case in cases:
            found = shown[case.name]
            if against:
                slowest = max(one.median_s for one in found)
            if against and len(cases) > 1:
                rows.append(f'<tr><th colspan="{len(headings)}">{escape(case.name)}</th></tr>')
            base = next((one for one in found if one.name.endswith(against or "\0")), None)
            for one in found:
                label = one.name if against else case.name + f", {one.name}" * (len(found) > 1)
                cells = [_ratio(one, base)] * bool(against) + [
                    one.notes.get(key, "") for key in notes
                ]
                cells += [format_bytes(one.peak_memory_bytes)]
                cells += [format_bytes(case.spilled_bytes)] * (not against)
                rows.append(_row(label, one, slowest, cells))
        head = "".join(f"<th>{escape(heading)}</th>" for heading in headings)
        patterns = " ".join(f"'{p}'" if "*" in p else p for p in self.arguments[0].split())
        body = "".join(rows)
        table = f'<table class="table"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
        command = f'<p>Repeat it with <code>make bench CASES="{escape(patterns)}"</code></p>'
        return [
            nodes.raw("", f'<div class="bench"><div>{table}</div>{command}</div>', format="html")
        ]


def _ratio(one: Measurement, base: Measurement | None) -> str:
    if base is None:
        return ""
    ratio = (one.rows_per_s or 0) / (base.rows_per_s or 1)
    decimals = 0 if ratio >= 10 else 2 if ratio >= 0.1 else 3
    return f"{ratio:.{decimals}f}\N{MULTIPLICATION SIGN}"


def _row(label: str, one: Measurement, slowest: float, cells: list[Any]) -> str:
    bar = f'<span style="width: {100 * one.median_s / slowest:.1f}%"></span>'
    rest = "".join(
        f"<td>{escape(str(cell))}</td>" for cell in [f"{one.rows_per_s or 0:,.0f}", *cells]
    )
    return f'<tr><td>{escape(label)}</td><td class="bar">{one.median_s:.2f}{bar}</td>{rest}</tr>'


DIRECTIVES = {
    "gallery": Gallery,
    "bench": BenchTable,
    "bench-setup": BenchSetup,
    "bench-profile": BenchProfile,
}
