"""Keeps what each example last printed and drew, so that a quick build need not run it again."""

import hashlib
import json
import os
from base64 import b64decode, b64encode
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from importlib import metadata
from pathlib import Path

from feedbook.guide import outputs
from feedbook.guide.catalog import PACKAGE, Example, helpers_of, read_text
from feedbook.guide.figures import Figure
from feedbook.guide.runner import Outcome


def save_outcome(example: Example, outcome: Outcome) -> None:
    saved = {
        "fingerprint": _fingerprint(example),
        "printed": outcome.printed,
        "figures": [asdict(figure) for figure in outcome.figures],
        "html_files": outcome.html_files,
    }
    text = json.dumps(saved, default=lambda content: b64encode(content).decode())
    with suppress(OSError):  # A build also works where the cache cannot be written.
        _file_of(example).parent.mkdir(parents=True, exist_ok=True)
        _file_of(example).write_text(text, encoding="utf-8")


def forget_outcome(example: Example) -> None:
    with suppress(OSError):
        _file_of(example).unlink()


def saved_outcome(example: Example) -> Outcome | None:
    """None unless the script, its helpers, feedbook and Ray are as they were when it passed."""
    try:
        saved = json.loads(_file_of(example).read_bytes())
        recorded = read_text(example.recording)
    except (OSError, json.JSONDecodeError):
        return None
    if saved["fingerprint"] != _fingerprint(example):
        return None
    if not outputs.matches(recorded, saved["printed"]):
        return None
    figures = [
        Figure(b64decode(one["svg"]), one["description"], b64decode(one["narrow_svg"]), one["step"])
        for one in saved["figures"]
    ]
    html_files = {name: b64decode(content) for name, content in saved["html_files"].items()}
    return Outcome(saved["printed"], figures, None, html_files)


def _file_of(example: Example) -> Path:
    cache_home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    name = hashlib.sha256(os.fsencode(example.script)).hexdigest()
    return cache_home / "feedbook" / "outcomes" / f"{name}.json"


def _fingerprint(example: Example) -> list[str]:
    scripts = _digest([example.script, *helpers_of(example.script)])
    return [scripts, _library_digest(), metadata.version("ray")]


@cache
def _library_digest() -> str:
    left_out = {"__pycache__", "_guide"}  # An installed package holds the handbook in _guide.
    files = (path for path in PACKAGE.rglob("*") if path.is_file())
    return _digest(path for path in files if left_out.isdisjoint(path.relative_to(PACKAGE).parts))


def _digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in sorted(files):
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()
