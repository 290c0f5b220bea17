import shutil
from importlib import metadata

import pytest

from feedbook.guide.catalog import GuideError
from feedbook.guide.site_folder import check_site_folder, publish_site


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_version_and_short_help(guide):
    assert metadata.version("feedbook") in guide.run("--version")[1]
    assert guide.run("shards", "build", "-h") == guide.run("shards", "build", "--help")


def test_copy_writes_the_file_that_is_named(guide):
    guide.add("a", "print(1)", "1")
    assert guide.run("copy", "a", "new/my.py")[0] == 0
    assert (guide.root / "new" / "my.py").read_text() == (guide.scripts / "a.py").read_text()
    assert "already exists" in guide.run("copy", "a", "new/my.py")[1]


def test_repeat_counts_each_examples_passes(guide):
    note = str(guide.root / "note")
    guide.add("steady", "print(1)", "1")
    guide.add(
        "flaky", f"f = open({note!r}, 'a')\nprint(f.tell() == 1)\nf.write('x')\nf.close()", "False"
    )
    code, said = guide.run("check", "--repeat", "3")
    assert code == 1
    assert "index.md::steady passed 3 of 3" in said and "index.md::flaky passed 2 of 3" in said


@pytest.mark.parametrize("command", [["build"], ["check", "--site"]])
def test_a_users_folder_is_refused_before_anything_runs(guide, command):
    guide.add("a", f"open({str(guide.root / 'ran')!r}, 'w')", "")
    mine = write(guide.root / "mine", {"index.html": "my page"})
    code, said = guide.run(*command, "mine")
    assert code == 1 and "mine holds index.html" in said
    assert [path.read_text() for path in mine.iterdir()] == ["my page"]
    assert not (guide.root / "ran").exists()


def test_an_earlier_site_is_replaced_until_a_user_adds_to_it(tmp_path):
    built, site = tmp_path / "built", tmp_path / "site"
    publish_site(write(built, {"old.html": "", "_static/a.css": "1"}), site)
    shutil.rmtree(built)
    publish_site(write(built, {"_static/a.css": "2"}), site)
    assert not (site / "old.html").exists() and (site / "_static/a.css").read_text() == "2"
    write(site, {"_static/mine.css": ""})
    with pytest.raises(GuideError, match=r"_static/mine\.css"):
        publish_site(built, site)
    assert (site / "_static/mine.css").exists()


def test_a_site_without_a_listing_is_known_by_its_pages(tmp_path):
    page = "feedbook 0.1.0, built with Ray 2.61.0."
    site = write(tmp_path, {".buildinfo": "", "index.html": page, "_static/a.css": ""})
    check_site_folder(site)
    with pytest.raises(GuideError, match=r"notes\.html"):
        check_site_folder(write(site, {"notes.html": "mine"}))
