"""Writes a listing as HTML: one ``pre`` whose text is the whole script, however much is folded."""

from html import escape

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from feedbook.guide.catalog import Cell
from feedbook.guide.listing import Line, Part, parts_of
from feedbook.values import plural


def render_listing(cell: Cell) -> str:
    source = cell.example.source
    coloured = highlight(source, PythonLexer(stripnl=False), HtmlFormatter(nowrap=True)).split("\n")
    body = "".join(_part(part, coloured) for part in parts_of(source, cell.highlight, cell.step))
    return f'<div class="highlight-python"><div class="highlight"><pre>{body}</pre></div></div>'


def _part(part: Part, coloured: list[str]) -> str:
    # Blank lines next to a fold would only push the code apart.
    filled = [line.index for line in part.lines if coloured[line.index]]
    shown = range(filled[0], filled[-1] + 1) if filled else range(0)
    html = "".join(_line(line, coloured[line.index], line.index in shown) for line in part.lines)
    if not part.in_step:
        return f'<span class="other-step" hidden>{html}</span>'
    if not part.fold:
        return html
    # The style sheet draws the title from attributes, which keeps it out of the copied text.
    title = escape(part.fold)
    length = plural(sum(not line.is_marker for line in part.lines), "line")
    summary = f'<summary aria-label="{title}" data-length="{length}"></summary>'
    return f'<details class="fold">{summary}{html}</details>'


def _line(line: Line, html: str, is_shown: bool) -> str:
    if line.is_marker or not is_shown:
        return f"<span hidden>{html}\n</span>"
    if line.is_highlighted:
        return f'<span class="hll">{html}\n</span>'
    return f"{html}\n"
