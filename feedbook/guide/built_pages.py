"""Reads the finished pages back, so that search and the Markdown copies hold what readers see."""

import re
from dataclasses import dataclass
from pathlib import Path

from bs4 import BeautifulSoup, Tag
from sphinx.application import Sphinx

_FURNITURE = ".headerlink, .other-step, .example-header a, .toctree-wrapper, .gallery-filter"
# The colours of code are most of a page's elements, and so most of the time to parse it.
_COLOURED_TOKEN = re.compile(r'<span class="\w{1,3}">([^<]*)</span>')


@dataclass(frozen=True)
class BuiltPage:
    name: str
    title: str
    article: Tag


def read_pages(app: Sphinx) -> list[BuiltPage]:
    """The pages in reading order."""
    pages = []
    for name in dict.fromkeys([*app.env.collect_relations(), *sorted(app.env.found_docs)]):
        path = Path(app.outdir, f"{name}.html")
        if not path.exists():  # A build of one page does not write the other new ones.
            continue
        html = _COLOURED_TOKEN.sub(r"\1", path.read_text(encoding="utf-8"))
        soup = BeautifulSoup(html, "html.parser")
        article = soup.article or soup
        for element in article.select(_FURNITURE):
            element.decompose()
        pages.append(BuiltPage(name, app.env.titles[name].astext(), article))
    return pages


def words_of(element: Tag) -> str:
    return " ".join(element.get_text().split())
