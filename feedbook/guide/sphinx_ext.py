"""The Sphinx extension that runs the examples and puts their results on the pages."""

from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

from feedbook.guide.audit import audit
from feedbook.guide.batch import check_all
from feedbook.guide.catalog import Example, Guide, GuideError, examples_on, read_text
from feedbook.guide.directives import DIRECTIVES
from feedbook.guide.runner import DEFAULT_TIMEOUT_S, Outcome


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

    def place(self, app: Sphinx, doctree: nodes.document) -> None:
        page = Path(app.env.doc2path(app.env.docname)).resolve()
        examples = examples_on(page)
        cells = [c for c in doctree.findall(nodes.container) if c.get("nb_element") == "cell_code"]
        if len(cells) != len(examples):
            raise GuideError(f"source/{page.name} needs `file_format: mystnb` in its front matter.")
        for cell, example in zip(cells, examples, strict=True):
            cell["ids"].append(example.anchor)
            cell.insert(0, _header(example, cell[0]))
            cell += nodes.container("", *self._results(app, example), classes=["example-results"])
        if examples:
            title = next(doctree.findall(nodes.title))
            title.parent.insert(title.parent.index(title) + 1, self._stamp(examples))

    def _results(self, app: Sphinx, example: Example) -> Iterator[nodes.Element]:
        outcome = self.outcomes.get(example) or Outcome(read_text(example.recording), [], None)
        if text := outcome.printed.strip("\n"):
            yield nodes.literal_block(text, text, language="none", classes=["example-output"])
        for number, figure in enumerate(outcome.figures, 1):
            image = app.doctreedir / f"{example.name.replace('/', '-')}-{number}.svg"
            image.write_bytes(figure.svg)
            uri = image.relative_to(image.anchor).as_posix()
            to_root = "../" * len(example.page.parent.parts)
            yield nodes.image(uri=to_root + uri, alt=figure.description, classes=["dark-light"])

    def _stamp(self, examples: list[Example]) -> nodes.paragraph:
        if all(example in self.outcomes for example in examples):
            text = f"Every example on this page ran on Ray {metadata.version('ray')}"
            return nodes.paragraph(text=text, classes=["ran-on"])
        text = "This partial build did not run this page, which shows recorded output"
        return nodes.paragraph(text=text, classes=["ran-on", "not-run"])


def _header(example: Example, source: nodes.Node) -> nodes.paragraph:
    target = Path("..", "doc_code", f"{example.name}.py").as_posix()
    link = addnodes.download_reference("", "Download", reftarget=f"/{target}")
    link.source = source.source
    name = nodes.inline(text=f"{example.name}.py")
    return nodes.paragraph("", "", name, link, classes=["example-header"])


def setup(app: Sphinx) -> None:
    app.add_config_value("feedbook_page", "", "env")
    app.add_config_value("feedbook_timeout_s", DEFAULT_TIMEOUT_S, "")
    for name, directive in DIRECTIVES.items():
        app.add_directive(name, directive)
    results = _Results()
    app.add_event("feedbook-already-run")
    app.connect("feedbook-already-run", lambda _, outcomes: results.outcomes.update(outcomes))
    app.connect("env-before-read-docs", results.run_examples)
    # Ahead of Sphinx's collectors, which must see the images and downloads.
    app.connect("doctree-read", results.place, priority=100)
