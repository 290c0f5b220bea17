"""Ends the processes that feedbook started, and no others."""

import os
import time
from contextlib import suppress

import psutil


def end_session(leader: int) -> None:
    """Kill a process started with ``start_new_session=True`` and all that it started.

    Membership of the session finds orphans, and descent finds those that left the session.
    The caller is spared, so a leader can clean up after itself.
    """
    deadline = time.monotonic() + 10
    while (members := _members(leader)) and time.monotonic() < deadline:
        for process in members:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.05)


def _members(leader: int) -> set[psutil.Process]:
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
