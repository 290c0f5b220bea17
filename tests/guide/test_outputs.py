import random

import pytest

from feedbook.guide.outputs import diff, matches, rerecord


@pytest.mark.parametrize(
    ("recorded", "printed", "expected"),
    [
        ("a\n", "a  \r\n\n", True),
        ("took ... s", "took 1.5 s", True),
        ("took ... s", "took 1.5\nmore s", False),
        ("a\n...\nz", "a\nb\nc\nz", True),
        ("a\n...\nz", "a\nz", True),
        ("a\n...\nz", "a\nz\nextra", False),
        ("a", "a\nb", False),
        ("", "a", False),
        ("ab...bc", "abc", False),
        ("1.5 (x)", "1x5 (x)", False),
    ],
)
def test_matches(recorded, printed, expected):
    assert matches(recorded, printed) is expected


def test_rerecording_keeps_wildcards_and_the_diff_shows_only_the_change():
    recorded, printed = "took ... s\nrows: 4\n", "took 2 s\nrows: 5\n"
    assert rerecord(recorded, printed) == "took ... s\nrows: 5\n"
    assert diff(recorded, printed).endswith(" took ... s\n-rows: 4\n+rows: 5")


def test_any_masked_output_matches_and_any_rerecording_matches():
    rng = random.Random(0)

    def text():
        return ["".join(rng.choices("ab1 ", k=6)) + "x" for _ in range(rng.randint(1, 5))]

    for _ in range(500):
        lines, other = text(), "\n".join(text())
        masked = "\n".join(s[: rng.randint(1, 3)] + "..." + s[rng.randint(3, 6) :] for s in lines)
        assert matches(masked, "\n".join(lines))
        assert not matches(masked, "\n".join([*lines, "extra"]))
        assert matches(rerecord(masked, other), other)
