"""The stored run on several releases, the statements in the examples, and the lower bounds."""

import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from feedbook.guide.catalog import Guide
from feedbook.guide.releases.stored import read_changes, read_releases
from feedbook.guide.verdicts import installed_ray, need_of
from feedbook.ray_private.support import TESTED

ROOT = Path(__file__).parents[2]
EXAMPLES, RELEASES = Guide(ROOT).examples, read_releases(ROOT)
WHOLE = [release for release in RELEASES if release.is_whole]


def test_every_lower_bound_is_the_release_that_is_tested():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = project["dependencies"] + project["optional-dependencies"]["deltalake"]
    bounds = {r.name: Version(s.version) for r in map(Requirement, wanted) for s in r.specifier}
    pins = re.findall(r"^([\w-]+).*==(.+)", (ROOT / "requirements-oldest.txt").read_text(), re.M)
    assert bounds.items() <= {(name, Version(version)) for name, version in pins}


def test_the_stored_run_covers_the_tested_releases_and_every_example():
    assert re.fullmatch(rf"{WHOLE[0].ray[:4]} to {WHOLE[-1].ray[:4]}", TESTED)
    assert all(one.status_of(example) for one in WHOLE for example in EXAMPLES)
    assert {WHOLE[-1].status_of(example) for example in EXAMPLES} == {"holds"}
    assert [test for one in WHOLE for test in one.failed_tests] == []


def test_every_difference_has_a_note_and_no_note_is_stale():
    differing = {
        example.name
        for example in EXAMPLES
        if any(one.status_of(example) in ("differs", "broken") for one in WHOLE)
    }
    assert differing == set(read_changes(ROOT))


@pytest.mark.parametrize("example", [e for e in EXAMPLES if need_of(e.source)], ids=str)
def test_an_example_needs_the_ray_that_it_says(example):
    need = need_of(example.source)
    assert need.is_met_by(WHOLE[-1].ray) and need.reason
    ran = {one.ray: one.examples.get(example.name) for one in RELEASES}
    earlier = [outcome for ray, outcome in ran.items() if outcome and not need.is_met_by(ray)]
    assert earlier and all(outcome["status"] != "holds" for outcome in earlier)


def test_nothing_is_skipped_on_the_ray_that_builds_the_site():
    needs = filter(None, (need_of(example.source) for example in EXAMPLES))
    assert all(need.is_met_by(installed_ray()) for need in needs)
