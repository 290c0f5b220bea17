"""One build wins whole, with or without a rename."""

import errno
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from shard_helpers import build, ids, rows
from typer.testing import CliRunner

from feedbook import shards
from feedbook.cli import app
from feedbook.shards import claims
from feedbook.shards.manifest import Manifest


@pytest.fixture(params=["s3", "local", "mounted"])
def root(request, tmp_path, monkeypatch):
    def no_rename(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    if request.param == "s3":
        server = request.getfixturevalue("s3")
        return server.uri(server.bucket)
    if request.param == "mounted":
        monkeypatch.setattr(os, "rename", no_rename)
    return tmp_path


def test_of_two_racing_builds_one_wins_whole(root, monkeypatch):
    finish_line, write = threading.Barrier(2), Manifest.write
    monkeypatch.setattr(Manifest, "write", lambda *given: (write(*given), finish_line.wait(60)))
    for version in (f"1.0.{number}" for number in range(4)):
        with ThreadPoolExecutor(2) as threads:
            builds = {
                n: threads.submit(build, root, rows(n), version=version, num_shards=3)
                for n in (30, 40)
            }
        (winner,) = (count for count, future in builds.items() if not future.exception())
        assert "already exists" in str(builds[70 - winner].exception())
        stored = builds[winner].result()
        stored.verify()
        assert len(ids(stored)) == winner and len(stored.folder.listing()) == 4
    assert len((stored.folder / "..").listing()) == 4


def test_a_killed_builds_claim_is_taken_over(s3, monkeypatch):
    monkeypatch.setattr(claims, "PATIENCE_S", 0.5)
    for name in ("incomplete.ABCDEF_1.0.0.claim3", "1.0.0/_feedbook.copying", "1.0.0/old.parquet"):
        s3.filesystem.open_output_stream(f"{s3.bucket}/demo/{name}").close()
    with pytest.raises(ValueError, match=f"aws s3 rm --recursive s3://{s3.bucket}/demo/1.0.0/"):
        shards.open(s3.uri(f"{s3.bucket}/demo"))
    stored = build(s3.uri(s3.bucket), rows(5))
    assert len(stored.folder.listing()) == 2 and list((stored.folder / "..").listing()) == ["1.0.0"]


def test_info_names_leftovers(tmp_path):
    build(tmp_path, rows(5))
    (left := tmp_path / "demo" / "incomplete.ABCDEF_2.0.0").mkdir()
    assert f"rm -r {left}" in CliRunner().invoke(app, ["shards", "info", str(left.parent)]).stdout
