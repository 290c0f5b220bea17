from pathlib import Path

import pytest

from feedbook.bench.compare import compare
from feedbook.bench.results import CaseResult, Measurement, Results


def run(seconds, memory=10**9, **case):
    measured = [Measurement.of("m", seconds, 100, memory, {})]
    return Results(
        "", 1, {}, {}, [CaseResult("c", **{"status": "passed"} | case, measurements=measured)]
    )


@pytest.mark.parametrize(
    ("before", "after", "regressed"),
    [
        (run([10, 10, 10]), run([11, 11, 11]), False),
        (run([10, 10, 10]), run([12, 12, 12]), True),
        (run([10, 10, 14]), run([10, 13, 13]), False),
        (run([10, 10, 10]), run([13, 13, 60]), True),
        (run([10]), run([12.5]), False),
        (run([10]), run([14]), True),
        (run([0.01] * 3), run([0.04] * 3), False),
        (run([10]), run([1]), False),
        (run([10]), run([10], memory=2 * 10**9), True),
        (run([10]), run([10], status="timeout"), True),
        (run([10]), run([10], status="skipped"), False),
        (run([10]), run([30], stable=False), False),
        (run([10]), run([10], stable=False, status="failed"), True),
    ],
)
def test_what_counts_as_a_regression(before, after, regressed):
    assert any(finding.is_regression for finding in compare(before, after, 0.15)) == regressed


def test_other_scales_are_refused():
    other = run([1])
    other.scale = 2
    with pytest.raises(ValueError, match="different scales"):
        compare(run([1]), other, 0.15)


def test_the_released_format_opens_whole(tmp_path):
    released = Path(__file__).parent / "data" / "results_v1.json"
    Results.read(released).write(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == released.read_text()


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"format_version": 2}'])
def test_other_files_are_named(tmp_path, text):
    (tmp_path / "odd.json").write_text(text)
    with pytest.raises(ValueError, match=r"odd\.json"):
        Results.read(tmp_path / "odd.json")
