"""Ends the processes that feedbook started, and no others."""

import os
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil


def end_session(leader: int) -> None:
    """Kill a process started with ``start_new_session=True`` and all that it started.

    Membership of the session finds orphans, and descent finds those that left the session.
    The caller is spared, so a leader can clean up after itself.
    """
    deadline = time.monotonic() + 10
    while (members := session_members(leader)) and time.monotonic() < deadline:
        for process in members:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.05)


def leave_with_parent(scratch: Path) -> None:
    """For a session's leader. Standard input closes when its parent dies in any way."""

    def watch() -> None:
        while os.read(0, 1):
            pass
        leave_now(scratch)

    threading.Thread(target=watch, daemon=True).start()


def leave_now(scratch: Path) -> None:
    end_session(os.getpid())
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)


def session_members(leader: int) -> set[psutil.Process]:
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getsid(process.pid) == leader:
                found |= {process, *process.children(recursive=True)}
    return {process for process in found if process.pid != os.getpid() and _is_alive(process)}


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
