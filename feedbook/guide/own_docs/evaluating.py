"""Runs the blocks of one document, within the host process."""

import doctest
import io
import os
import sys
import traceback
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from unittest import SkipTest

import sybil
from sybil.evaluators.doctest import DocTestEvaluator
from sybil.parsers.abstract import DocTestStringParser

from feedbook.guide.own_docs.parsing import Block, parse
from feedbook.guide.runner import Outcome

_SKIPPED = Outcome("", [], None, skipped="marked to be skipped")


class RunningDocument:
    def __init__(self, path: Path, new_output: type[io.StringIO]) -> None:
        self._path, self._new_output = path, new_output
        self._document = parse(path, self._evaluate)
        self._document.namespace.update(__name__="__main__", __file__=str(path))
        self._waiting = list(self._document)
        self._outcome = _SKIPPED
        sys.argv = [str(path)]
        os.chdir(path.parent)

    def run_to(self, line: int) -> Outcome:
        """Run the block that starts at a line, and before it whatever has not run yet."""
        bad_mark = None
        while True:
            example, self._outcome = self._waiting.pop(0), _SKIPPED
            try:
                example.evaluate()
            except SkipTest as reason:
                self._outcome = replace(_SKIPPED, skipped=str(reason))
            except Exception as error:
                problem = f"Its skip mark is wrong: {error}\n"
                bad_mark = Outcome("", [], problem, line=example.line)
            if example.line == line:
                return bad_mark or self._outcome

    def _evaluate(self, example: sybil.Example) -> None:
        block: Block = example.parsed
        self._outcome = self._doctest(example) if block.is_doctest else self._code(block)

    def _code(self, block: Block) -> Outcome:
        printed, file = self._new_output(), str(self._path)
        try:
            with redirect_stdout(printed):
                padded = "\n" * (block.line - 1) + block.code  # So that tracebacks have its lines.
                exec(compile(padded, file, "exec"), self._document.namespace)
        except BaseException as error:
            if not isinstance(error, SystemExit) or error.code:
                own = error.__traceback__ and error.__traceback__.tb_next
                lines = [one.lineno for one in traceback.extract_tb(own) if one.filename == file]
                line = lines[-1] if lines else getattr(error, "lineno", None)
                text = "".join(traceback.format_exception(type(error), error, own))
                is_claim = isinstance(error, AssertionError)
                return Outcome(printed.getvalue(), [], text, is_false_claim=is_claim, line=line)
        return Outcome(printed.getvalue(), [], None)

    def _doctest(self, example: sybil.Example) -> Outcome:
        evaluate = DocTestEvaluator(doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
        for region in DocTestStringParser(evaluate)(example.parsed.code, example.path):
            line = example.parsed.line + region.parsed.lineno
            one = sybil.Example(self._document, line, 1, region, self._document.namespace)
            if problem := evaluate(one):
                is_claim = not problem.startswith("Exception raised")
                return Outcome("", [], problem, is_false_claim=is_claim, line=line)
        return Outcome("", [], None)
