"""Decides which differences between two runs are regressions."""

from collections.abc import Iterator
from dataclasses import dataclass

from feedbook.bench.results import CaseResult, Measurement, Results
from feedbook.values import format_bytes

DEFAULT_TOLERANCE = 0.15
_TIMER_NOISE_S = 0.05
_MEMORY_NOISE_BYTES = 300e6  # About one Ray worker more or less.


@dataclass(frozen=True)
class Finding:
    subject: str
    text: str
    is_regression: bool = False

    def __str__(self) -> str:
        return f"{'REGRESSION' if self.is_regression else 'note'}  {self.subject}: {self.text}"


def compare(before: Results, after: Results, tolerance: float) -> list[Finding]:
    if before.scale != after.scale:
        raise ValueError(f"The runs have different scales, {before.scale:g} and {after.scale:g}.")
    earlier, later = ({case.name: case for case in run.cases} for run in (before, after))
    if not earlier.keys() & later.keys():
        raise ValueError("The runs have no case in common.")
    findings = [Finding("run", difference) for difference in after.differences(before)]
    if absent := [name for name in earlier if name not in later]:
        findings.append(Finding("run", f"{len(absent)} did not run this time, such as {absent[0]}"))
    for name, case in later.items():
        findings += _compare_case(earlier.get(name), case, tolerance)
    return findings


def _compare_case(
    before: CaseResult | None, after: CaseResult, tolerance: float
) -> Iterator[Finding]:
    if before is None or after.status != "passed" or before.status != "passed":
        was = f"{before.status} before" if before else "new"
        yield Finding(
            after.name,
            f"{was}, {after.status} now",
            after.failed and not (before and before.failed),
        )
        return
    later = {one.name: one for one in after.measurements}
    for old in before.measurements:
        subject, new = f"{after.name} / {old.name}", later.get(old.name)
        if new is None or new.rows != old.rows:
            yield Finding(subject, "gone, or run on other data")
            continue
        change = new.median_s - old.median_s
        if abs(change) > _noise_s(old, new, tolerance):
            text = f"{old.median_s:.2f} s -> {new.median_s:.2f} s ({change / old.median_s:+.0%})"
            yield Finding(subject, text, change > 0 and after.stable)
        peaks = old.peak_memory_bytes, new.peak_memory_bytes
        if peaks[1] - peaks[0] > max(_MEMORY_NOISE_BYTES, 2 * tolerance * peaks[0]):
            yield Finding(subject, f"memory {' -> '.join(map(format_bytes, peaks))}", after.stable)


def _noise_s(old: Measurement, new: Measurement, tolerance: float) -> float:
    """How far the repeats reach towards each other. A lone repeat gets twice the tolerance."""
    fast, slow = sorted((old, new), key=lambda one: one.median_s)
    spread = (max(fast.seconds) - fast.median_s) + (slow.median_s - min(slow.seconds))
    alone = min(len(old.seconds), len(new.seconds)) == 1
    return max(_TIMER_NOISE_S, spread, tolerance * (1 + alone) * old.median_s)
