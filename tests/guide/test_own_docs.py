"""`feedbook check PATH` and the pytest plugin, on documents as people write them."""

import json
import random
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from feedbook.guide.own_docs.blocks import blocks_in

RUNBOOK = """\
# Runbook

```python
from helper import NAME
size = 3
```

1. Then:

   ```Python title="second"
   print(NAME, size)
   ```

   It prints:

   ```
   beside ...
   ```

<!-- skip: next -->
```python
launch_on_production()
```

```pycon
>>> size + 1
4
>>> size + 2
6
```

```py
def check():
    assert size == 4, "size changed"
check()
```

~~~python
open("missing.csv")
~~~

```python
# Needs Ray 99.1, for a call that it will have.
ray_of_the_future()
```

```python
# Needs Ray 99.1
```

```python
import time; time.sleep(600)
```

```python
print("never reached")
```
"""


def run(folder, *arguments, program=("feedbook", "check")):
    command = [sys.executable, "-m", *program, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def found_in(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return [(one.block.code.strip(), one.block.expected) for one in blocks_in(tmp_path / name)]


def test_each_block_gets_its_verdict_with_file_and_line(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "helper.py").write_text("NAME = 'beside'")
    (tmp_path / "docs" / "run book.md").write_text("\ufeff" + RUNBOOK.replace("\n", "\r\n"))
    code, said = run(tmp_path, "docs", "--timeout", "3", "--json", "r.json", "--junit", "r.xml")
    verdicts = json.loads((tmp_path / "r.json").read_text())["examples"]
    assert code == 1
    assert [one["status"] for one in verdicts] == [
        *["holds", "holds", "skipped", "differs", "differs", "broken"],
        *["needs-newer-ray", "broken", "broken", "skipped"],
    ]
    for line in (28, 34, 39):
        assert f"docs/run book.md:{line} failed" in said
    assert "size changed" in verdicts[4]["detail"] and verdicts[6]["needs_ray"] == "99.1"
    assert "says that it needs Ray 99.1" in said and "timed out after 3 s" in said
    suite = ElementTree.parse(tmp_path / "r.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["10", "5", "3"]


@pytest.mark.parametrize(
    ("name", "text", "blocks"),
    [
        ("a.md", "```python\nx\n```\n```text\n1\n```", [("x", "1\n")]),
        ("a.md", "```python\nx\n```\n\n**Output**\n\n```\n1\n```", [("x", "1\n")]),
        ("a.md", "```python\nx\n```\n\nThe folders are:\n\n```text\na/\n```", [("x", None)]),
        ("a.md", "```python\nx\n```\n```console\n$ ls\n```", [("x", None)]),
        ("a.md", "```python\nx\n```\n\nLong story.\n\n```output\n1\n```", [("x", "1\n")]),
        ("a.md", "````md\n```python\nx\n```\n````\n```bash\nls\n```", []),
        ("a.md", "````{note}\n```python\nx\n```\n````", [("x", None)]),
        ("a.md", "> ```python\n> x\n> ```", [("x", None)]),
        ("a.md", "``` python  \nx\n```", [("x", None)]),
        ("a.md", "```{code-block} python\n:linenos:\n\nx\n```", [("x", None)]),
        ("a.md", "```{code-cell}\nx\n```\n```{code-cell} python\n:load: a.py\n```", [("x", None)]),
        ("a.md", "```{testcode}\nx\n```\n```{testoutput}\n1\n```", [("x", "1\n")]),
        ("a.md", "```{eval-rst}\n.. code-block:: python\n\n   x\n```", [("x", None)]),
        ("a.rst", ".. code-block:: python\n\n   x\n\n.. code-block:: text\n\n   1\n", [("x", "1")]),
        ("a.rst", ".. testcode::\n\n   x\n\nSo.\n\n.. testoutput::\n\n   1\n", [("x", "1")]),
        (
            "a.rst",
            "Try:\n\n>>> 1\n1\n\n.. code:: pycon\n\n   >>> 2\n",
            [(">>> 1\n1", None), (">>> 2", None)],
        ),
    ],
)
def test_blocks_and_their_output(tmp_path, name, text, blocks):
    assert found_in(tmp_path, name, text) == blocks


def test_every_block_is_found_at_its_line_among_any_others(tmp_path):
    others = ["Some text.", "```bash\nls\n```", "````md\n```python\nno\n```\n````", "# Title"]
    for seed in range(40):
        generator, text, lines = random.Random(seed), "", []
        for number in range(8):
            fence, indent = generator.choice(["```", "~~~", "````"]), generator.choice(["", "  "])
            text += f"{generator.choice(others)}\n\n{indent}{fence}python\n"
            lines.append(text.count("\n") + 1)
            text += f"{indent}x = {number}\n{indent}{fence}\n\n"
        (tmp_path / "a.md").write_text(text)
        found = [(one.block.line, one.block.code) for one in blocks_in(tmp_path / "a.md")]
        assert found == [(line, f"x = {number}\n") for number, line in enumerate(lines)]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("empty.md", "empty.md has no Python examples"),
        ("folder", "folder has no Python examples"),
        ("gone.md", "There is no file or folder gone.md"),
        ("wide.md", "wide.md is not UTF-8"),
    ],
)
def test_a_path_that_cannot_be_checked_is_an_error(tmp_path, path, message):
    (tmp_path / "folder").mkdir()
    (tmp_path / "empty.md").write_text("No code.")
    (tmp_path / "good.md").write_text("```python\npass\n```")
    (tmp_path / "wide.md").write_text("```python\npass\n```", encoding="utf-16")
    code, said = run(tmp_path, "good.md", path)
    assert code == 1 and message in said and len(said.splitlines()) == 1


def test_the_plugin_does_nothing_until_it_is_turned_on(tmp_path):
    (tmp_path / "a.rst").write_text(".. skip: next\n\n>>> 1\n2\n\n>>> x = 2\n\n>>> x\n2\n")
    (tmp_path / "test_own.py").write_text("def test_it():\n    assert True")
    assert "1 passed in" in run(tmp_path, program=["pytest"])[1]
    assert (
        "1 passed, 3 deselected"
        in run(tmp_path, "--feedbook", "-k", "line-8", program=["pytest"])[1]
    )
    (tmp_path / "pytest.ini").write_text("[pytest]\nfeedbook = true")
    assert "3 passed, 1 skipped" in run(tmp_path, program=["pytest"])[1]
