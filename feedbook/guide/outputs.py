"""Compares what an example printed with its recording.

In a recording, ``...`` stands for any text within a line, and a line that is only ``...`` stands
for any number of lines. Spaces at the ends of lines and blank lines at either end do not count.
"""

import difflib

WILDCARD = "..."


def matches(recorded: str, printed: str) -> bool:
    lines = _lines(printed)
    reachable = {0}  # How many printed lines the patterns so far can account for.
    for pattern in _lines(recorded):
        if pattern == WILDCARD and reachable:
            reachable = set(range(min(reachable), len(lines) + 1))
        else:
            reachable = {n + 1 for n in reachable if n < len(lines) and _fits(pattern, lines[n])}
    return len(lines) in reachable


def rerecord(recorded: str, printed: str) -> str:
    """A recording of ``printed`` that keeps the wildcards of every line that still fits."""
    if matches(recorded, printed):
        return recorded
    unused = [line for line in _lines(recorded) if line != WILDCARD]
    kept = []
    for line in _lines(printed):
        pattern = next((pattern for pattern in unused if _fits(pattern, line)), None)
        if pattern is not None:
            unused.remove(pattern)
        kept.append(pattern or line)
    return "".join(f"{line}\n" for line in kept)


def diff(recorded: str, printed: str) -> str:
    """A unified diff in which lines that fit their wildcards are unchanged."""
    now = _lines(rerecord(recorded, printed))
    return "\n".join(
        difflib.unified_diff(_lines(recorded), now, "recorded", "printed", lineterm="")
    )


def _lines(text: str) -> list[str]:
    return "\n".join(line.rstrip() for line in text.splitlines()).strip("\n").splitlines()


def _fits(pattern: str, line: str) -> bool:
    first, *parts = pattern.split(WILDCARD)
    if not parts:
        return pattern == line
    if not line.startswith(first):
        return False
    rest = line[len(first) :]
    for part in parts[:-1]:
        if part not in rest:
            return False
        rest = rest[rest.index(part) + len(part) :]
    return rest.endswith(parts[-1])
