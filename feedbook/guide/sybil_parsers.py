"""Sybil parsers for pages and docstrings. Each sends its code to the runner.

Sybil's own MyST parser would pass a ``:load:`` cell without running the file.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import sybil
from markdown_it.token import Token
from sybil import Document, Region, Sybil
from sybil.document import PythonDocStringDocument

from feedbook.guide.catalog import Example, code_blocks, loaded_script
from feedbook.guide.runner import Outcome

_DOCTEST_SCRIPT = """\
import doctest, sys
test = doctest.DocTestParser().get_doctest({text!r}, {{"__name__": "__main__"}}, "", None, 0)
flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
sys.exit(doctest.DocTestRunner(verbose=False, optionflags=flags).run(test).failed)
"""


def parse_page(document: Document) -> Iterator[Region]:
    page, seen = Path(document.path), set()
    for block in code_blocks(document.text):
        script = loaded_script(block, page)
        if script and script not in seen:  # A script that is shown in steps runs once.
            seen.add(script)
            yield Region(*_span(document, block), Example(script, page), _check_example)


def parse_docstring(document: Document) -> Iterator[Region]:
    if ">>> " in document.text:
        yield Region(0, len(document.text), document.text, _check_doctest)


PAGES = Sybil([parse_page], encoding="utf-8-sig")
DOCSTRINGS = Sybil([parse_docstring], document_types={".py": PythonDocStringDocument})


def _check_example(found: sybil.Example) -> None:
    found.namespace["runner"].check(found.parsed)


def _check_doctest(found: sybil.Example) -> None:
    _run(found, _DOCTEST_SCRIPT.format(text=found.parsed))


def _run(found: sybil.Example, code: str) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "snippet.py")
        script.write_text(code, encoding="utf-8")
        return found.namespace["runner"].run(script, _label(found))


def _label(found: sybil.Example) -> str:
    return f"{Path(found.path).name}:{found.line}"


def _span(document: Document, block: Token) -> tuple[int, int]:
    assert block.map
    lines = document.text.split("\n")
    start, end = (len("\n".join([*lines[:number], ""])) for number in block.map)
    return start, min(end, len(document.text))
