"""The stored outcome of ``make versions``, and the notes on what to change for each difference."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

import yaml

from feedbook.guide.catalog import Example, read_text
from feedbook.guide.verdicts import need_of, release_number

FORMAT_VERSION = 1
FOLDER = Path("doc_code", "versions")
_INSTALLED_AT = re.compile(r"/[\w./-]*/site-packages/")  # Errors name this machine's folders.


@dataclass
class Release:
    ray: str
    date: str = ""
    packages: dict[str, str] = field(default_factory=dict)
    is_whole: bool = False  # Otherwise only some examples ran, to check their first version.
    tests: dict[str, int] = field(default_factory=dict)
    failed_tests: list[str] = field(default_factory=list)
    examples: dict[str, dict[str, str]] = field(default_factory=dict)  # Status and detail.

    def status_of(self, example: Example) -> str | None:
        """A failure counts as needing a newer Ray if the script says so today."""
        status = self.examples.get(example.name, {}).get("status")
        need = need_of(example.source)
        if status not in (None, "holds") and need and not need.is_met_by(self.ray):
            return "needs-newer-ray"
        return status


def read_releases(root: Path) -> list[Release]:
    """Oldest first. A guide without a stored run has none."""
    path = root / FOLDER / "results.json"
    saved = json.loads(path.read_bytes())["releases"] if path.exists() else []
    return sorted((Release(**one) for one in saved), key=lambda one: release_number(one.ray))


def write_release(root: Path, release: Release) -> None:
    kept = [one for one in read_releases(root) if one.ray != release.ray]
    releases = sorted([*kept, release], key=lambda one: release_number(one.ray))
    saved = {"format_version": FORMAT_VERSION, "releases": list(map(asdict, releases))}
    (root / FOLDER).mkdir(parents=True, exist_ok=True)
    text = _INSTALLED_AT.sub("", json.dumps(saved, indent=1)).replace(f"{root}/", "")
    (root / FOLDER / "results.json").write_text(text + "\n")


def read_changes(root: Path) -> dict[str, str]:
    """For an example that does not hold everywhere, what to do about it."""
    return yaml.safe_load(read_text(root / FOLDER / "changes.yaml"))
