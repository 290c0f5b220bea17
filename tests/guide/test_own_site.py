"""A user's own site, made by the wheel in an environment outside the checkout."""

import os
import site
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    """The environment has the wheel, and borrows the other packages from this one."""
    folder = tmp_path_factory.mktemp("outside")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "env"], check=True)
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "env" / "bin" / "python", "install"]
    subprocess.run([*pip, "--no-deps", "--no-index", next(folder.glob("*.whl"))], check=True)
    (packages,) = folder.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    env = os.environ | {"PATH": f"{folder}/env/bin:{os.defpath}", "MAKEFLAGS": ""}

    def run(command, within="."):
        done = subprocess.run(
            command, shell=True, cwd=folder / within, env=env, capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr

    assert str(folder) in run("python -c 'import feedbook; print(feedbook.__file__)'")[1]
    run.folder = folder
    return run


def test_a_new_site_passes_and_builds_with_helpers_and_inline_blocks(shell):
    assert shell("feedbook init 'our docs'")[0] == 0
    root = shell.folder / "our docs"
    (root / "doc_code" / "jobs" / "rules.py").write_text("def keep(order):\n    return True\n")
    with (root / "doc_code" / "jobs" / "first_job.py").open("a") as script:
        script.write("from rules import keep\nassert orders.filter(keep).count() == 4\n")
    with (root / "source" / "index.md").open("a") as page:
        page.write("\n```python\nprint(6 * 7)\n```\n\n```\n42\n```\n\n```sh\nls\n```\n")
    code, said = shell("make doctest HTML=1", root)
    assert code == 0 and "2 hold" in said, said
    assert "2 of 4 orders" in (root / "_build" / "html" / "index.html").read_text()


@pytest.mark.slow
def test_make_html_and_a_helper_on_the_workers_of_plain_markdown(shell):
    assert shell("feedbook init fresh && cd fresh && make html")[0] == 0
    (shell.folder / "helper.py").write_text("def double(row):\n    return {'id': 2 * row['id']}\n")
    code = "import ray, helper\nprint(ray.data.range(3).map(helper.double).sum('id'))"
    (shell.folder / "README.md").write_text(f"```python\n{code}\n```\n```text\n6\n```\n")
    assert shell("feedbook check README.md")[0] == 0


def test_init_overwrites_nothing(shell):
    (shell.folder / "taken").mkdir()
    (shell.folder / "taken" / "Makefile").write_text("mine")
    code, said = shell("feedbook init taken")
    assert code == 1 and "Makefile already exists" in said
    assert [path.read_text() for path in (shell.folder / "taken").iterdir()] == ["mine"]


def test_a_site_without_settings_gets_one_line(shell):
    code, said = shell(
        "feedbook init bare >/dev/null && cd bare && rm conf.py && feedbook build out"
    )
    assert code == 1 and "has no conf.py" in said and len(said.splitlines()) == 1
