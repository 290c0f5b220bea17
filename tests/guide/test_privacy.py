import json
import re
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest


def test_the_cluster_talks_only_to_loopback_and_ignores_the_users_ray(guide):
    script = """\
import psutil, ray
print(len(ray.data.range(4).take_all()))
family = [psutil.Process(), *psutil.Process().children(recursive=True)]
listening = {c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"}
print({ip.removeprefix("::ffff:") for ip in listening})
"""
    guide.add("a", script, "4\n{'127.0.0.1'}", shared=True)
    guide.env["RAY_ADDRESS"] = "127.0.0.1:1"
    trace = guide.root / "trace"
    strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect", "-o", trace]
    code, said = guide.run("check", under=strace)
    assert code == 0, said
    addresses = re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', trace.read_text())
    assert addresses
    assert set(addresses) <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_nothing_is_left_after_an_interruption(guide, how):
    note = guide.root / "note"
    script = f"""\
import json, os, time
json.dump(os.environ["HOME"], open("note", "w"))
os.link(os.path.abspath("note"), {str(note)!r})
time.sleep(600)
"""
    guide.add("a", script, "", shared=True)
    # A test run in a shell's background ignores SIGINT, and would pass that on.
    interruptible = ["env", "--default-signal=INT"]
    command = subprocess.Popen([*interruptible, *guide.command, "check"], env=guide.env)
    while not note.exists():
        assert command.poll() is None
        time.sleep(0.1)
    started = psutil.Process(command.pid).children(recursive=True)
    assert "raylet" in {process.name() for process in started}

    command.send_signal(how)
    assert command.wait(60) != 0
    deadline = time.monotonic() + 30
    while any(map(_is_running, started)):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert not Path(json.loads(note.read_text())).exists()


def _is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
