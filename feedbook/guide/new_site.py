"""Starts a user's own site from the files in ``starter``."""

import shlex
import sys
from pathlib import Path

from feedbook.guide.catalog import GuideError

_STARTER = Path(__file__).with_name("starter")
_TEMPLATE = ".in"  # Keeps the tools that read this package from taking them for its own files.


def start_site(folder: Path) -> list[Path]:
    """Returns the new files. If any of them exists, nothing is written."""
    templates = sorted(_STARTER.rglob(f"*{_TEMPLATE}"))
    targets = [folder / one.relative_to(_STARTER).with_suffix("") for one in templates]
    in_the_way = [target for target in targets if target.exists() or target.is_symlink()]
    in_the_way += [one for target in targets for one in target.parents if one.is_file()]
    if in_the_way:
        raise GuideError(f"{in_the_way[0]} already exists, so nothing was written.")
    values = {
        "@PROJECT@": repr(folder.resolve().name),
        "@PYTHON@": shlex.quote(sys.executable).replace("$", "$$").replace("#", r"\#"),
    }
    for template, target in zip(templates, targets, strict=True):
        text = template.read_text(encoding="utf-8")
        for mark, value in values.items():
            text = text.replace(mark, value)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text, encoding="utf-8")
    return targets
