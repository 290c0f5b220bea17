"""Builds the site with Sphinx."""

import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from sphinx.application import Sphinx
from sphinx.errors import ExtensionError
from sphinx.util.docutils import docutils_namespace, patch_docutils

from feedbook.guide.catalog import Example, Guide, GuideError
from feedbook.guide.own_docs.blocks import blocks_in
from feedbook.guide.runner import Outcome, Runner
from feedbook.guide.saved_outcomes import save_outcome, saved_outcome
from feedbook.guide.site_folder import check_site_folder, publish_site


def build_site(
    guide: Guide,
    target: Path,
    page: str | None,
    timeout_s: float,
    already_run: dict[Example, Outcome] | None = None,
    blocks_have_run: bool = False,
    reuse: bool = False,
) -> None:
    """Run the examples and write the site. Any warning is a failure.

    With ``page``, only its examples run. An existing site keeps its other pages, and in a new one
    they show their recordings and say so. With ``reuse``, an example runs only if it has no
    saved outcome that still holds.
    """
    if not (guide.root / "conf.py").is_file():
        raise GuideError(f"{guide.root} has no conf.py. `feedbook init` writes one to copy.")
    chosen = guide.page(page) if page else None
    check_site_folder(target)
    if not blocks_have_run:
        _run_inline_blocks(guide.pages_named(page), timeout_s)
    already_run = already_run or {}
    for example, outcome in already_run.items():
        save_outcome(example, outcome)
    if reuse:
        already_run = _saved_outcomes(guide) | already_run
    to_write = [chosen] if chosen and (target / "searchindex.js").exists() else []
    # Fresh doctrees each time: Sphinx's cache would keep stale output and forget warnings.
    with tempfile.TemporaryDirectory() as work, patch_docutils(guide.root), docutils_namespace():
        built = Path(work, "html")
        if to_write:
            shutil.copytree(target, built)
        try:
            app = Sphinx(
                guide.root / "source",
                guide.root,
                built,
                Path(work, "doctrees"),
                "html",
                confoverrides={"feedbook_page": page or "", "feedbook_timeout_s": timeout_s},
                status=None,
                warning=sys.stderr,
                warningiserror=True,
            )
            app.emit("feedbook-already-run", already_run)
            app.build(filenames=to_write)
        except ExtensionError as error:
            if isinstance(error.orig_exc, GuideError):
                raise error.orig_exc from None
            raise
        publish_site(built, target)
    if app.statuscode:
        raise GuideError("Sphinx reported the warnings above.")


def _saved_outcomes(guide: Guide) -> dict[Example, Outcome]:
    examples = [example for example in guide.examples if example.script.is_file()]
    saved = {example: outcome for example in examples if (outcome := saved_outcome(example))}
    print(f"Reusing the output of {len(saved)} of {len(examples)} examples.", file=sys.stderr)
    return saved


def _run_inline_blocks(pages: list[Path], timeout_s: float) -> None:
    with Runner(timeout_s) as runner:
        for block in (one for page in pages for one in blocks_in(page)):
            with suppress(pytest.skip.Exception):
                block.run(runner)
