"""The directive that lists every example, with contents and a filter."""

from html import escape
from pathlib import Path

from docutils import nodes
from sphinx.util.docutils import SphinxDirective

from feedbook.guide.catalog import Example, Guide, examples_on, read_text

_FILTER = """<div class="gallery-filter">
<label for="gallery-filter">Filter by name, purpose or a call in the code</label>
<input id="gallery-filter" type="search" placeholder="shuffle, map_batches, csv">
<p role="status"></p></div>"""


class Gallery(SphinxDirective):
    """The argument names the pages, in order. It must include each one that has examples."""

    required_arguments, final_argument_whitespace = 1, True

    def run(self) -> list[nodes.Node]:
        guide = Guide(Path(self.env.srcdir).parent)
        pages = [guide.page(name) for name in self.arguments[0].split()]
        if absent := {one.page.stem for one in guide.examples if one.page not in pages}:
            raise self.error(f"The gallery leaves out {sorted(absent)}.")
        contents = "".join(f'<li><a href="#{page.stem}">{_title(page)}</a></li>' for page in pages)
        html = (
            f'<div class="gallery">{_FILTER}'
            f'<ul class="gallery-contents" aria-label="Contents">{contents}</ul>'
            f"{''.join(map(_group, pages))}</div>"
        )
        return [nodes.raw("", html, format="html")]


def _title(page: Path) -> str:
    return escape(next(line[2:] for line in read_text(page).splitlines() if line.startswith("# ")))


def _group(page: Path) -> str:
    entries = "".join(map(_entry, examples_on(page)))
    heading = f"<h2>{_title(page)}</h2>"
    return f'<div class="gallery-group" id="{page.stem}">{heading}<ul>{entries}</ul></div>'


def _entry(example: Example) -> str:
    words = " ".join(dict.fromkeys(example.source.lower().split()))
    link = f'<a href="{example.page.stem}.html#{example.anchor}">{escape(example.name)}</a>'
    return f'<li data-words="{escape(words)}">{link} <span>{escape(example.summary)}</span></li>'
