"""Runs examples under pytest, each as a test of its own."""

import os
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from feedbook.guide import verdicts
from feedbook.guide.audit import audit
from feedbook.guide.cases import Case, cases_in_guide
from feedbook.guide.catalog import Guide, GuideError
from feedbook.guide.items import ExampleTest
from feedbook.guide.models import fetch_models
from feedbook.guide.runner import Runner


@dataclass(frozen=True)
class ResultFiles:
    json: Path | None = None
    junit: Path | None = None


def check(
    guide: Guide,
    selection: str | None,
    runner: Runner,
    list_only: bool = False,
    repeat: int = 1,
    files: ResultFiles | None = None,
) -> int:
    """Check a page, one example or everything, and return pytest's exit code."""
    audit(guide)
    cases = list(cases_in_guide(guide, selection))
    if not cases and not guide.is_the_handbook:
        raise GuideError(f"{selection or guide.root} has no examples.")
    if not cases:
        print(f"{selection} has no examples.")
        return 0
    fetch_models([] if list_only else guide.select(selection))
    return run_cases(cases, runner, list_only, repeat, files)


def run_cases(
    cases: list[Case],
    runner: Runner,
    list_only: bool = False,
    repeat: int = 1,
    files: ResultFiles | None = None,
) -> int:
    files = files or ResultFiles()
    options = ["--collect-only", "-q"] if list_only else ["-v", "--durations=5"]
    options += [f"--junitxml={files.junit}", "-o", "junit_suite_name=feedbook"] * bool(files.junit)
    isolation = ["-c", os.devnull, "--noconftest", "--disable-plugin-autoload"]
    collection = _Collection(cases, runner, repeat)
    with runner:
        code = pytest.main(
            [*options, *isolation, "-p", "no:cacheprovider", "--no-header", "--rootdir", "."],
            plugins=[collection, _PassCounts(repeat)],
        )
    if files.json:
        files.json.parent.mkdir(parents=True, exist_ok=True)
        files.json.write_text(verdicts.as_json(collection.verdicts), encoding="utf-8")
    return code


class _Collection:
    """A pytest plugin that offers the examples in place of test files, and sums them up."""

    def __init__(self, cases: list[Case], runner: Runner, repeat: int) -> None:
        # Whole passes, so that each example meets what the one before it leaves behind.
        # Those that share the cluster come first, so that it starts once.
        self._cases = sorted(cases * repeat, key=lambda case: case.owns_cluster)
        self._runner, self._tests = runner, list[ExampleTest]()

    @property
    def verdicts(self) -> list[verdicts.Verdict]:
        return [test.verdict for test in self._tests if test.verdict]

    def pytest_collection(self, session: pytest.Session) -> bool:
        self._tests = [
            ExampleTest.from_parent(
                session,
                name=case.test,
                nodeid=f"{case.file}::{case.test}",
                example=case.example,
                code=case.code,
                run=partial(case.run, self._runner),
            )
            for case in self._cases
        ]
        session.items, session.testscollected = list(self._tests), len(self._tests)
        report = pytest.CollectReport("", "passed", None, list(session.items))
        session.config.hook.pytest_collectreport(report=report)
        session.config.hook.pytest_collection_finish(session=session)
        return True

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.verdicts:
            terminalreporter.section("verdicts")
            for line in verdicts.summary(self.verdicts):
                terminalreporter.line(line)


class _PassCounts:
    """A pytest plugin that ends a repeated run with how often each example passed."""

    def __init__(self, repeat: int) -> None:
        self._repeat = repeat
        self._passed: dict[str, list[bool]] = defaultdict(list)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call":
            self._passed[report.nodeid].append(report.passed)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._repeat > 1:
            terminalreporter.section("passes")
            for name, runs in self._passed.items():
                terminalreporter.line(
                    f"{name} passed {sum(runs)} of {len(runs)}", red=not all(runs)
                )
