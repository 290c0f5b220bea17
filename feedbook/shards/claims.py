"""Lets one of several builds publish a version, on storage that has no lock and no rename.

A build writes a claim, then lists the claims. If two write at once, at least one sees the other,
and steps back. A claim is renewed under new names, so one that stays the same is a killed build's.
"""

import random
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count

from feedbook.storage import Folder
from feedbook.storage.retry import RetryPolicy

RENEWAL_S = 1.0
PATIENCE_S = 20.0
_CLAIM = re.compile(r"(incomplete\..*)\.claim(\d+)")


@contextmanager
def claimed(parent: Folder, staging: str, check: Callable[[], None]) -> Iterator[None]:
    """Wait until no other build holds the version of the folder ``staging``, and hold it.

    ``check`` is called while waiting, and raises if there is no longer any point.
    """
    claim = _Claim(parent, staging)
    first_seen: dict[str, float] = {}
    try:
        while True:
            if not (rivals := claim.rivals()):
                claim.renew()
                if not claim.rivals():
                    break
                claim.withdraw()
            for name, rival in rivals.items():
                if time.monotonic() - first_seen.setdefault(name, time.monotonic()) > PATIENCE_S:
                    (parent / rival).delete()  # If it is only frozen, it has nothing left to copy.
                    parent.delete_file(name)
            time.sleep(random.SystemRandom().uniform(0.05, 0.5))
            check()
        with claim.kept_fresh():
            yield
    finally:
        claim.withdraw()


class _Claim:
    def __init__(self, parent: Folder, staging: str) -> None:
        self._parent, self._staging = parent, staging
        self._numbers, self._written = count(), list[str]()

    def rivals(self) -> dict[str, str]:
        """Other claims on the same version, each with its build's folder."""
        version = self._staging.partition("_")[2]
        claims = filter(None, map(_CLAIM.fullmatch, self._parent.listing()))
        return {
            claim[0]: claim[1]
            for claim in claims
            if claim[1] != self._staging and claim[1].partition("_")[2] == version
        }

    def renew(self) -> None:
        self._written.append(f"{self._staging}.claim{next(self._numbers)}")
        self._parent.write(self._written[-1], b"")
        while len(self._written) > 2:  # Two stay, so that a listing in between still sees one.
            self._parent.delete_file(self._written.pop(0))

    def withdraw(self) -> None:
        once = replace(self._parent, retry=RetryPolicy(max_attempts=1))
        while self._written:
            with suppress(OSError):  # It would go stale anyway.
                once.delete_file(self._written.pop())

    @contextmanager
    def kept_fresh(self) -> Iterator[None]:
        done = threading.Event()

        def keep_renewing() -> None:
            while not done.wait(RENEWAL_S):
                with suppress(OSError):
                    self.renew()

        thread = threading.Thread(target=keep_renewing, name="feedbook-claim", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
