"""Finds code that would reach readers without having run, and scripts that reach no reader."""

import re
from collections.abc import Iterator
from pathlib import Path

from feedbook.guide.catalog import (
    Guide,
    GuideError,
    cells_on,
    code_blocks,
    helpers_of,
    loaded_script,
    read_text,
)
from feedbook.guide.listing import parts_of, step_count

# A list of what is allowed, because Python has many names and an unlabelled block may hold it.
_NOT_PYTHON = {"bash", "console", "json", "md", "sql", "text", "toml", "yaml"}
_CODE_DIRECTIVES = {"{code}", "{code-block}", "{sourcecode}"}
_UNRUN_DIRECTIVES = {"{code-cell}", "{literalinclude}", "{include}", "{doctest}", "{testcode}"}
_RST_CODE = re.compile(r"^\s*(>>>|\.\. (code|sourcecode|literalinclude|doctest|test))|::$", re.M)


def audit(guide: Guide) -> None:
    """Raise a `GuideError` that lists every problem, if there is one."""
    if found := [*_page_problems(guide), *_script_problems(guide), *_cell_problems(guide)]:
        raise GuideError("\n".join(found))


def _page_problems(guide: Guide) -> Iterator[str]:
    """The handbook shows only scripts. Another guide's Python blocks run where they stand."""
    for page in guide.pages if guide.is_the_handbook else ():
        for line in _unrun_lines(read_text(page), page):
            yield (
                f"source/{page.name}:{line}: nothing runs this code block. Load a script with a "
                f"top-level code-cell, or label it as one of {', '.join(sorted(_NOT_PYTHON))}."
            )


def _unrun_lines(markdown: str, page: Path, offset: int = 0) -> Iterator[int]:
    for block in code_blocks(markdown):
        assert block.map
        line = offset + block.map[0] + 1
        kind, _, argument = block.info.strip().partition(" ")
        if kind in _CODE_DIRECTIVES:
            kind = argument.strip()
        elif kind == "{literalinclude}" and argument.endswith(".yml"):
            kind = "yaml"
        if kind in _NOT_PYTHON or (offset == 0 and loaded_script(block, page)):
            continue
        if kind == "{eval-rst}":
            if _RST_CODE.search(block.content):
                yield line
        elif kind.startswith("{") and kind not in _UNRUN_DIRECTIVES:
            yield from _unrun_lines(block.content, page, line)
        else:
            yield line


def _script_problems(guide: Guide) -> Iterator[str]:
    examples = guide.examples
    for example in examples:
        if not example.script.is_file():
            yield f"{example} does not exist."
    shown = {example.script for example in examples if example.script.is_file()}
    shown |= {helper for script in shown for helper in helpers_of(script)}
    folder = guide.root / "doc_code"
    for path in sorted([*folder.rglob("*.py"), *folder.rglob("*.out")]):
        is_benchmark = path.is_relative_to(folder / "benchmarks")  # `feedbook bench` runs those.
        if not is_benchmark and path.with_suffix(".py").resolve() not in shown:
            yield f"{path.relative_to(guide.root)} is on no page."


def _cell_problems(guide: Guide) -> Iterator[str]:
    for page in guide.pages:
        cells = [cell for cell in cells_on(page) if cell.example.script.is_file()]
        for cell in cells:
            try:
                parts_of(cell.example.source, cell.highlight, cell.step)
            except ValueError as problem:
                yield f"{cell.example}: {problem}"
        for example in dict.fromkeys(cell.example for cell in cells if cell.step):
            shown = [cell.step for cell in cells if cell.example == example]
            if shown != list(range(1, step_count(example.source) + 1)):
                yield f"{example}: the page must show each of its steps once, in order."
