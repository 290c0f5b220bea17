import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FRONT = "---\nfile_format: mystnb\nkernelspec: {name: python3, language: python}\n---\n\n# Demo\n"


class ScratchGuide:
    """A guide with one page, driven through the real command."""

    def __init__(self, root):
        self.root = root
        self.page = root / "source" / "index.md"
        self.scripts = root / "doc_code" / "demo"
        self.env = os.environ | {"FEEDBOOK_GUIDE": str(root), "XDG_CACHE_HOME": str(root / "cache")}
        self.command = [sys.executable, "-m", "feedbook"]
        self.page.parent.mkdir()
        self.scripts.mkdir(parents=True)
        self.page.write_text(FRONT)
        shutil.copy(ROOT / "conf.py", root)
        shutil.copytree(ROOT / "_static", root / "_static")

    def append(self, markdown):
        self.page.write_text(f"{self.page.read_text()}\n{markdown}\n")

    def add(self, name, code, recorded, shared=False):
        # A script that mentions ray.init( gets no cluster, which keeps these tests quick.
        (self.scripts / f"{name}.py").write_text(code if shared else f"{code}\n# ray.init()\n")
        (self.scripts / f"{name}.out").write_text(recorded)
        self.append(f"```{{code-cell}} python\n:load: ../doc_code/demo/{name}.py\n```")

    def run(self, *arguments, under=()):
        done = subprocess.run(
            [*under, *self.command, *arguments],
            env=self.env,
            cwd=self.root,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return done.returncode, done.stdout


@pytest.fixture
def guide(tmp_path):
    return ScratchGuide(tmp_path)
