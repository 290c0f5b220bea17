"""A document as a file of tests, in a project's own run of pytest."""

import os
from collections.abc import Iterator
from functools import partial

import pytest

from feedbook.guide.cases import cases_in_document
from feedbook.guide.catalog import GuideError
from feedbook.guide.items import ExampleTest
from feedbook.guide.runner import DEFAULT_TIMEOUT_S, Runner


class DocumentFile(pytest.File):
    def collect(self) -> Iterator[ExampleTest]:
        given = os.environ.get("FEEDBOOK_TIMEOUT") or self.config.getini("feedbook_timeout")
        self._runner = Runner(float(given or DEFAULT_TIMEOUT_S))
        try:
            cases = list(cases_in_document(self.path))
        except GuideError as error:
            raise self.CollectError(str(error)) from None
        for case in cases:
            run = partial(case.run, self._runner)
            yield ExampleTest.from_parent(
                self, name=case.test, example=case.example, code=case.code, run=run
            )

    def teardown(self) -> None:
        self._runner.close()
