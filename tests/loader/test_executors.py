"""The same batches under every executor, whatever dies, and nothing left behind."""

import os
import signal
import subprocess
import sys
import threading
import time
import traceback

import numpy as np
import psutil
import pytest
from folder_helpers import epochs, ids


@pytest.fixture(params=["threads", "processes", "ray"])
def executor(request):
    if request.param == "ray":
        request.getfixturevalue("cluster")
    return {"executor": request.param, "workers": 2}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_same_writable_batches_and_no_worker_is_left(make_loader, executor):
    def noisy(batch, rng):
        return batch | {"noise": rng.random(len(batch["id"])), "pid": os.getpid()}

    options = {"columns": None, "transform": noisy, "rank": 0, "world_size": 2, "pad_last": True}
    found, expected = list(make_loader(**options | executor)), list(make_loader(**options))
    pids = {batch.pop("pid") for batch in found} - {batch.pop("pid") for batch in expected}
    assert repr(found) == repr(expected) and bool(pids) == (executor["executor"] != "threads")
    arrays = [found[0]["id"], found[0]["noise"], found[0]["words"][0], found[0]["deep"][0][0]]
    assert all(array.flags.writeable for array in arrays)
    wait_until(lambda: all(map(has_ended, pids)))
    assert not [thread for thread in threading.enumerate() if "feedbook" in thread.name]


def test_an_error_arrives_at_its_step_with_its_traceback(make_loader, executor):
    (expected,) = epochs(make_loader(), 1)

    def faulty_transform(batch, rng):
        return {}["typo"] if batch["id"].tolist() == expected[3] else batch

    loader, seen = make_loader(transform=faulty_transform, **executor), []
    with pytest.raises(KeyError, match="step 3 of epoch 0") as error:
        seen.extend(loader)
    assert "in faulty_transform" in "".join(traceback.format_exception(error.value))
    assert ids(seen) == expected[:3] and loader.state_dict()["step"] == 3


@pytest.mark.parametrize("executor", ["processes", "ray"], indirect=True)
def test_a_killed_worker_changes_no_batch(make_loader, executor, tmp_path):
    (expected,) = epochs(make_loader(), 1)

    def die_once(batch, rng):
        if batch["id"].tolist() == expected[2] and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return batch

    assert ids(make_loader(transform=die_once, **executor)) == expected
    assert (tmp_path / "died").exists()


def test_a_step_that_always_kills_its_worker_is_named(make_loader):
    with pytest.raises(RuntimeError, match="at step 0, the last by SIGKILL"):
        list(make_loader(transform=lambda *_: os.kill(os.getpid(), 9), executor="processes"))


def run_script(tmp_path, script):
    start = f"""
import os, sys, time, feedbook
make = lambda **o: feedbook.Loader({str(tmp_path / "data")!r}, global_batch_size=2, seed=0, **o)
"""
    return subprocess.Popen(
        [sys.executable, "-c", start + script], stdout=subprocess.PIPE, text=True
    )


@pytest.mark.usefixtures("make_loader")
@pytest.mark.parametrize("name", ["threads", "processes"])
def test_one_interrupt_ends_a_hung_transform(tmp_path, name):
    script = f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
hang = lambda *_: os.write(1, b"%d\\n" % os.getpid()) and time.sleep(999)
list(make(transform=hang, executor={name!r}))
"""
    job = run_script(tmp_path, script)
    worker = int(job.stdout.readline())
    job.send_signal(signal.SIGINT)
    assert job.wait(60) == -signal.SIGINT
    wait_until(lambda: has_ended(worker))


@pytest.mark.usefixtures("make_loader")
@pytest.mark.parametrize("name", ["threads", "processes"])
def test_both_sides_of_a_fork_finish_the_loop(tmp_path, name):
    script = f"""
seen = []
for step, batch in enumerate(make(transform=lambda batch, _: batch, executor={name!r})):
    seen += batch["id"].tolist()
    if step == 1 and not os.fork():
        sys.exit()
    if step == 2 and (child := os.fork()):
        os.waitpid(child, 0)
print(sorted(seen) == list(range(41)))
"""
    assert run_script(tmp_path, script).communicate(timeout=90)[0] == "True\nTrue\n"


def test_large_arrays_pass_through_processes(make_loader):
    loader = make_loader(
        transform=lambda batch, _: np.repeat(batch["id"], 200_000), executor="processes"
    )
    assert [values[::200_000].tolist() for values in loader] == ids(make_loader())
