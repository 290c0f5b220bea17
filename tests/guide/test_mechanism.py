import pytest


@pytest.mark.parametrize("command", [["check"], ["build", "site"]])
def test_each_kind_of_failure_is_named_and_the_rest_still_run(guide, command):
    guide.add("wrong", "print('rows: 5')", "rows: 4")
    guide.add("raises", "print('fine')\nraise KeyError('lost')", "fine")
    guide.add("hangs", "import time\ntime.sleep(600)", "")
    guide.add("dies", "import os\nos._exit(0)", "")
    guide.add("good", f"open({str(guide.root / 'ran')!r}, 'w')", "")
    code, said = guide.run(*command, "--timeout", "3")
    assert code == 1
    assert "source/index.md: doc_code/demo/wrong.py printed something else" in said
    assert "-rows: 4\n+rows: 5" in said
    assert "demo/raises.py failed" in said and "KeyError: 'lost'" in said
    assert "demo/hangs.py timed out after 3 s" in said
    assert "demo/dies.py lost its Python process" in said
    assert (guide.root / "ran").exists()


def test_recording_cures_a_changed_output(guide):
    guide.add("a", "print('took 3 s')\nprint('rows: 5')", "took ... s\nrows: 4\n")
    assert guide.run("record", "demo/a")[0] == 0
    assert (guide.scripts / "a.out").read_text() == "took ... s\nrows: 5\n"
    code, said = guide.run("check")
    assert code == 0 and "index.md::a PASSED" in said


@pytest.mark.slow
def test_a_rebuild_shows_this_run_as_text_and_fails_on_a_warning_every_time(guide):
    for word in ["<b>first</b>", "second"]:
        guide.add(word.strip("<b/>"), f"print('says', {word[::-1]!r}[::-1])", "says ...")
        assert guide.run("build", "site")[0] == 0
    html = (guide.root / "site" / "index.html").read_text()
    assert "says &lt;b&gt;first&lt;/b&gt;" in html and "says second" in html
    guide.append("[lost](nowhere.md)")
    assert [guide.run("build", "site")[0] for _ in range(2)] == [1, 1]


def test_examples_share_a_cluster_but_no_state_and_the_readme_runs(guide):
    start = "import os, pathlib, ray\ncontext = ray.data.DataContext.get_current()\n"
    start += f"note = pathlib.Path({str(guide.root / 'note')!r})\n"
    start += "node = ray.get_runtime_context().get_node_id()\n"
    leak = "context.max_errored_blocks = x = 7\nopen('file', 'w')\nnote.write_text(node)"
    look = "print(context.max_errored_blocks, 'x' in dir(), os.listdir(), note.read_text() == node)"
    guide.add("first", start + leak, "", shared=True)
    guide.add("second", start + look, "0 False [] True", shared=True)
    (guide.root / "README.md").write_text("```pycon\n>>> 1 + 1\n3\n```\n")
    code, said = guide.run("check")
    assert code == 1 and "README.md::line-1 FAILED" in said and "1 failed, 2 passed" in said


def test_a_check_can_build_the_site_from_its_own_run(guide):
    note = f"print('ran', file=open({str(guide.root / 'runs')!r}, 'a'), flush=True)\n"
    draw = "import matplotlib.pyplot as plt\nplt.title('A plot')\nprint(6 * 7)"
    guide.add("a", note + draw, "42")
    code, said = guide.run("check", "--site", "site")
    assert code == 0, said
    assert (guide.root / "runs").read_text() == "ran\n"
    html = (guide.root / "site" / "index.html").read_text()
    assert "Every example on this page ran" in html and 'alt="A plot"' in html
    assert (guide.root / "site" / "_images" / "demo-a-1.svg").exists()
