"""When a build may use an example's saved output."""

import pytest

from feedbook.guide import saved_outcomes
from feedbook.guide.catalog import Guide
from feedbook.guide.figures import Figure
from feedbook.guide.runner import Outcome
from feedbook.guide.saved_outcomes import save_outcome, saved_outcome

OUTCOME = Outcome("took 3 s\n", [Figure(b"<a/>", "A plot", b"<b/>", 2)], None, {"r.html": b"\xff"})


@pytest.fixture
def example(guide, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", guide.env["XDG_CACHE_HOME"])
    guide.add("job", "import helper", "took ... s\n")
    (guide.scripts / "helper.py").write_text("")
    (example,) = Guide(guide.root).examples
    save_outcome(example, OUTCOME)
    return example


def test_all_that_it_printed_drew_and_wrote_comes_back(example):
    assert saved_outcome(example) == OUTCOME


@pytest.mark.parametrize("name", ["job.py", "helper.py", "job.out"])
def test_an_edit_makes_it_run_again(guide, example, name):
    with (guide.scripts / name).open("a") as file:
        file.write("# more\n")
    assert saved_outcome(example) is None


def test_another_ray_makes_it_run_again(example, monkeypatch):
    monkeypatch.setattr(saved_outcomes.metadata, "version", lambda _: "9.0.0")
    assert saved_outcome(example) is None


def test_a_change_to_the_library_makes_it_run_again(example, monkeypatch, tmp_path):
    (tmp_path / "library").mkdir()
    monkeypatch.setattr(saved_outcomes, "PACKAGE", tmp_path / "library")
    uncached = saved_outcomes._library_digest.__wrapped__
    monkeypatch.setattr(saved_outcomes, "_library_digest", uncached)
    save_outcome(example, OUTCOME)
    (tmp_path / "library" / "loader.py").write_text("")
    assert saved_outcome(example) is None


def test_a_damaged_cache_makes_it_run_again(guide, example):
    (file,) = (guide.root / "cache").rglob("*.json")
    file.write_bytes(file.read_bytes()[:20])
    assert saved_outcome(example) is None


def test_a_quick_build_runs_only_the_edited_example_and_a_check_runs_all(guide):
    runs = guide.root / "runs"
    for name in "ab":
        guide.add(name, f"open({str(runs)!r}, 'a').write({name!r})\nprint('ran')", "ran\n")
    assert guide.run("build", "site")[0] == 0
    runs.unlink()
    with (guide.scripts / "b.py").open("a") as script:
        script.write("# edited\n")

    code, printed = guide.run("build", "site", "--reuse")
    assert (code, runs.read_text()) == (0, "b"), printed
    assert "Every example on this page ran" in (guide.root / "site" / "index.html").read_text()
    assert (guide.run("check")[0], runs.read_text()) == (0, "bab")
