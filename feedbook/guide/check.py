"""Runs what Sybil finds under pytest, each example as a test of its own."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
import sybil

from feedbook.guide import sybil_parsers
from feedbook.guide.audit import audit
from feedbook.guide.catalog import PACKAGE, Example, Guide
from feedbook.guide.models import fetch_models
from feedbook.guide.runner import ExampleFailed, Runner


def check(
    guide: Guide, selection: str | None, runner: Runner, list_only: bool = False, repeat: int = 1
) -> int:
    """Check a page, one example or everything, and return pytest's exit code."""
    found = list(_collect(guide, selection))
    audit(guide)
    if not found:
        print(f"{selection or 'The guide'} has no examples.")
        return 0
    fetch_models([] if list_only else guide.select(selection))
    options = ["--collect-only", "-q"] if list_only else ["-v", "--durations=5"]
    isolation = ["-c", os.devnull, "--noconftest", "--disable-plugin-autoload"]
    with runner:
        return pytest.main(
            [*options, *isolation, "-p", "no:cacheprovider", "--no-header", "--rootdir", "."],
            plugins=[_Collection(found, runner, repeat), _PassCounts(repeat)],
        )


def _collect(guide: Guide, selection: str | None) -> Iterator[sybil.Example]:
    chosen = guide.select(selection)
    for page in sorted({example.page for example in chosen}):
        yield from (found for found in sybil_parsers.PAGES.parse(page) if found.parsed in chosen)
    if selection is None and (guide.root / "README.md").exists():
        yield from sybil_parsers.README.parse(guide.root / "README.md")
    # The API page is made of docstrings, so their examples count as its own.
    api_page = guide.root / "source" / "api.md"
    if api_page.exists() and (selection is None or Path(selection).stem == "api"):
        for module in sorted(PACKAGE.rglob("*.py")):
            if not module.is_relative_to(PACKAGE / "_guide"):
                yield from sybil_parsers.DOCSTRINGS.parse(module)


class _Collection:
    """A pytest plugin that offers the examples in place of test files."""

    def __init__(self, found: list[sybil.Example], runner: Runner, repeat: int) -> None:
        self._repeat = repeat
        self._found = found
        for one in found:
            one.namespace["runner"] = runner

    def pytest_collection(self, session: pytest.Session) -> bool:
        # Whole passes, so that each example meets what the one before it leaves behind.
        passes = self._found * self._repeat
        # Those that share the cluster come first, so that it starts once.
        passes.sort(key=lambda one: getattr(one.parsed, "owns_cluster", False))
        session.items = [_ExampleTest.create(session, found) for found in passes]
        session.testscollected = len(session.items)
        report = pytest.CollectReport("", "passed", None, list(session.items))
        session.config.hook.pytest_collectreport(report=report)
        session.config.hook.pytest_collection_finish(session=session)
        return True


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


class _ExampleTest(pytest.Item):
    found: sybil.Example

    @classmethod
    def create(cls, session: pytest.Session, found: sybil.Example) -> "_ExampleTest":
        on_page = isinstance(found.parsed, Example)
        name = found.parsed.script.stem if on_page else f"line-{found.line}"
        test = cls.from_parent(session, name=name, nodeid=f"{Path(found.path).name}::{name}")
        test.found = found
        return test

    def runtest(self) -> None:
        self.found.evaluate()

    def reportinfo(self) -> tuple[str, None, str]:
        return self.nodeid.partition("::")[0], None, self.name

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, ExampleFailed):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)
