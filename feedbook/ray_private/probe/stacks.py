"""Reads a thread's stack: which lines of the user's own code it is in, and what they called."""

import functools
import os
import sys
import sysconfig
from collections.abc import Iterator
from itertools import islice
from types import CodeType, FrameType
from typing import Any

# File, function, the function's first line, and the running expression's lines and columns.
Place = tuple[str, str, int, int, int, int, int]

_LIBRARIES = (sysconfig.get_path("stdlib") + os.sep, "<frozen")
_PACKAGE_FOLDERS = (f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}")
_DEEPEST = 8


class Lines:
    """The samples of one function, or of one loop's step.

    Args:
        home: A file that counts as the user's own, even if it is installed as a library.
    """

    def __init__(self, home: str | None) -> None:
        self._home = home
        self.sampled_s = self.own_s = self.import_s = 0.0
        self.visits = 0  # The calls that a sample fell into.
        self.latest: tuple[Place, ...] = ()
        self._found: dict[tuple[tuple[Place, ...], str], list[Any]] = {}
        self._entry: FrameType | None = None  # Held, so that the next call is another object.

    def own_frames(self, frame: FrameType | None) -> list[FrameType]:
        """Outermost first."""
        return [one for one in _up_to_the_probe(frame) if self._is_own(one)][::-1]

    def add(self, frame: FrameType, seconds: float) -> None:
        self.sampled_s += seconds
        stack = list(_up_to_the_probe(frame))
        own = self.own_frames(frame)
        if any(one.f_code.co_filename.startswith("<frozen importlib") for one in stack):
            self.import_s += seconds
            return
        called = stack[: stack.index(own[-1])] if own else stack
        if not own or (called and _is_making_rows(called[-1])):
            return
        self.own_s += seconds
        if own[0] is not self._entry:
            self._entry, self.visits = own[0], self.visits + 1
        self.latest = tuple(map(place_of, own[: _DEEPEST - 1] + own[_DEEPEST - 1 :][-1:]))
        callee = _full_name(called[-1]) if called else ""
        entry = self._found.setdefault((self.latest, callee), [0.0, 0, 0])
        entry[0] += seconds
        if entry[2] != self.visits:
            entry[1:] = entry[1] + 1, self.visits

    def facts(self) -> dict[str, Any]:
        """``sites`` maps (places, library call) to (seconds, the calls in which it was seen)."""
        sites = {key: (seconds, calls) for key, (seconds, calls, _) in list(self._found.items())}
        times = {"sampled_s": self.sampled_s, "own_s": self.own_s, "import_s": self.import_s}
        return {**times, "sites": sites}

    def forget_frames(self) -> None:
        self._entry = None

    def _is_own(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        return file == self._home or not (_is_library(file) or _is_plumbing(frame))


def place_of(frame: FrameType) -> Place:
    return _place(frame.f_code, frame.f_code.co_filename, frame.f_lasti)


def caller() -> tuple[str, Place | None]:
    """The call into Ray Data that this thread is in, such as ``count``, and who made it."""
    frame: FrameType | None = sys._getframe(1)
    call = ""
    while frame and (_is_plumbing(frame) or frame.f_code.co_filename.startswith(_LIBRARIES[1])):
        name = frame.f_code.co_name
        is_public = name[0] not in "_<" and frame.f_code.co_qualname.count(".") == 1
        if is_public and _module(frame).rpartition(".")[2] in ("dataset", "iterator"):
            call = name
        frame = frame.f_back
    return call, frame and place_of(frame)


@functools.lru_cache(maxsize=4096)
def _place(code: CodeType, file: str, offset: int) -> Place:
    spans = islice(code.co_positions(), max(offset, 0) // 2, None)
    line, end_line, column, end_column = (number or 0 for number in next(spans))
    first = code.co_firstlineno
    return file, code.co_name, first, line or first, end_line or first, column, end_column


def _up_to_the_probe(frame: FrameType | None) -> Iterator[FrameType]:
    """Above the probe's own frame lies the next function of a fused operator."""
    while frame and frame.f_globals.get("__package__") != __package__:
        yield frame
        frame = frame.f_back


@functools.lru_cache(maxsize=4096)
def _is_library(file: str) -> bool:
    return file.startswith(_LIBRARIES) or any(folder in file for folder in _PACKAGE_FOLDERS)


def _module(frame: FrameType) -> str:
    return frame.f_globals.get("__name__") or ""


def _is_plumbing(frame: FrameType) -> bool:
    return _module(frame).partition(".")[0] in ("ray", "feedbook", "_feedbook_probe")


def _is_making_rows(frame: FrameType) -> bool:
    return _module(frame) == "ray.data.iterator"


def _full_name(frame: FrameType) -> str:
    return f"{_module(frame).partition('.')[0]}.{frame.f_code.co_name}"
