"""The notebooks that the built site offers."""

import ast
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from feedbook.cluster import private_env, scratch_folder
from feedbook.guide.catalog import Guide, examples_on
from feedbook.guide.notebooks import has_notebook
from feedbook.processes import end_session

PAGES = [page for page in Guide.find().pages if has_notebook(page)]
every_notebook = pytest.mark.parametrize("source", PAGES, ids=lambda source: source.stem)
RUN = """
import sys, nbclient, nbformat
nbclient.execute(nbformat.read(sys.argv[1], 4), timeout=300)
"""


def download(page, source):
    page.goto(f"{source.stem}.html")
    with page.expect_download() as started:
        page.get_by_role("link", name="Download this page as a notebook").click()
    return started.value.path()


def test_each_tutorial_has_one():
    assert len([page for page in PAGES if page.stem.startswith("tutorial_")]) == 5


@every_notebook
def test_it_holds_the_whole_script_between_the_pages_prose(page, source):
    notebook = nbformat.read(download(page, source), 4)
    nbformat.validate(notebook)
    (example,) = examples_on(source)
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    assert ast.dump(ast.parse(code)) == ast.dump(ast.parse(example.source))
    assert notebook.cells[0].source.startswith("# ")
    assert notebook.cells[-1].cell_type == "markdown"


@pytest.mark.slow
@every_notebook
def test_it_runs_in_a_jupyter_kernel(page, source):
    command = [sys.executable, "-c", RUN, download(page, source)]
    with scratch_folder() as scratch:
        options = {"env": private_env(Path(scratch)), "cwd": scratch, "start_new_session": True}
        with subprocess.Popen(command, **options) as kernel:
            try:
                assert kernel.wait() == 0
            finally:
                end_session(kernel.pid)
