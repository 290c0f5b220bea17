"""The Sphinx extension that runs the examples and puts their results on the pages."""

import sys
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

from feedbook.guide.audit import audit
from feedbook.guide.batch import check_all
from feedbook.guide.built_pages import read_pages
from feedbook.guide.catalog import Example, Guide, GuideError, cells_on, examples_on, read_text
from feedbook.guide.directives import DIRECTIVES
from feedbook.guide.example_nodes import fill_cell, page_notes
from feedbook.guide.notebooks import has_notebook, write_notebook
from feedbook.guide.plain_pages import write_plain_pages
from feedbook.guide.releases.stored import read_releases
from feedbook.guide.runner import DEFAULT_TIMEOUT_S, Outcome
from feedbook.guide.search_index import write_search_index

_THEME = Path(__file__).with_name("theme")


class _Results:
    """The outcomes of one build, from before the pages are read until they are placed."""

    def __init__(self) -> None:
        self.outcomes: dict[Example, Outcome] = {}

    def run_examples(self, app: Sphinx, env: Any, docnames: list[str]) -> None:
        guide = Guide(Path(app.confdir).resolve())
        audit(guide)
        docnames[:] = sorted(env.found_docs)  # Sphinx cannot tell which outputs have changed.
        # myst-nb would otherwise leave a folder of notebooks beside the site.
        env.mystnb_config = env.mystnb_config.copy(output_folder=str(app.doctreedir / "notebooks"))
        chosen = guide.select(app.config.feedbook_page or None)
        to_run = [example for example in chosen if example not in self.outcomes]
        self.outcomes |= check_all(to_run, app.config.feedbook_timeout_s)
        print("Writing the pages.", file=sys.stderr, flush=True)

    def place(self, app: Sphinx, doctree: nodes.document) -> None:
        page = Path(app.env.doc2path(app.env.docname)).resolve()
        cells = cells_on(page)
        frames = [c for c in doctree.findall(nodes.container) if c.get("nb_element") == "cell_code"]
        if len(frames) != len(cells):
            raise GuideError(f"source/{page.name} needs `file_format: mystnb` in its front matter.")
        releases = read_releases(Path(app.confdir))
        for frame, cell in zip(frames, cells, strict=True):
            fill_cell(frame, cell, self._outcome(cell.example), Path(app.outdir), releases)
        if examples := examples_on(page):
            did_run = all(example in self.outcomes for example in examples)
            title = next(doctree.findall(nodes.title))
            title.parent.insert(title.parent.index(title) + 1, page_notes(examples, did_run))

    def _outcome(self, example: Example) -> Outcome:
        return self.outcomes.get(example) or Outcome(read_text(example.recording), [], None)


def _add_theme_files(app: Sphinx, config: Any) -> None:
    config.templates_path = [*config.templates_path, str(_THEME / "templates")]
    config.html_static_path = [*config.html_static_path, str(_THEME / "static")]
    app.add_css_file("examples.css")
    app.add_js_file("site.js", defer="defer")


def _write_derived_files(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        pages = read_pages(app)
        write_search_index(pages, Path(app.outdir))
        write_plain_pages(pages, Path(app.outdir), app.config.project)
        for page in pages:
            if has_notebook(source := Path(app.env.doc2path(page.name))):
                write_notebook(page, cells_on(source), Path(app.outdir))


def setup(app: Sphinx) -> None:
    app.add_config_value("feedbook_page", "", "env")
    app.add_config_value("feedbook_timeout_s", DEFAULT_TIMEOUT_S, "")
    for name, directive in DIRECTIVES.items():
        app.add_directive(name, directive)
    results = _Results()
    app.add_event("feedbook-already-run")
    app.connect("feedbook-already-run", lambda _, outcomes: results.outcomes.update(outcomes))
    app.connect("config-inited", _add_theme_files)
    app.connect("env-before-read-docs", results.run_examples)
    # Ahead of Sphinx's collectors, which must see the downloads.
    app.connect("doctree-read", results.place, priority=100)
    app.connect("build-finished", _write_derived_files)
