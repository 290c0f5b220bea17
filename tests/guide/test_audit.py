import pytest

from feedbook.guide.audit import audit
from feedbook.guide.catalog import Guide, GuideError


@pytest.mark.parametrize(
    "block",
    [
        "```python\nprint(1)\n```",
        "~~~py\nprint(1)\n~~~",
        "```\nprint(1)\n```",
        "    print(1)",
        "```{code-block} python\nprint(1)\n```",
        "```{code-cell} python\nprint(1)\n```",
        "```{literalinclude} ../doc_code/demo/a.py\n```",
        "````{note}\n```{code-cell} python\n:load: ../doc_code/demo/a.py\n```\n````",
        "- item\n\n  ```python\n  print(1)\n  ```",
        "```{eval-rst}\n.. code-block:: python\n\n   print(1)\n```",
    ],
)
def test_python_that_nothing_runs_is_caught_in_the_handbook(guide, block, monkeypatch):
    monkeypatch.setattr(Guide, "is_the_handbook", True)
    guide.add("a", "print(1)", "1")
    audit(Guide(guide.root))
    guide.append(block)
    with pytest.raises(GuideError, match=r"source/index.md:\d+: nothing runs"):
        audit(Guide(guide.root))


def test_a_missing_script_is_caught(guide):
    guide.add("a", "print(1)", "1")
    (guide.scripts / "a.py").unlink()
    with pytest.raises(GuideError, match=r"demo/a\.py does not exist"):
        audit(Guide(guide.root))


@pytest.mark.parametrize("command", [["check"], ["build", "site"]])
def test_both_commands_audit(guide, command):
    (guide.scripts / "orphan.py").write_text("print(1)")
    code, said = guide.run(*command)
    assert code == 1 and "doc_code/demo/orphan.py is on no page" in said
    (guide.scripts / "orphan.py").unlink()
    guide.append("```python\n1 / 0\n```")
    code, said = guide.run(*command)
    assert code == 1 and "source/index.md:9 failed" in said
