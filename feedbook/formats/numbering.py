"""Notices that a file is missing from a numbered series, as after a download that broke off."""

import re
from collections.abc import Iterable
from itertools import islice

_OF_TOTAL = re.compile(r"(.*?)(\d{1,9})(-of-(\d{1,9}))")
_LAST_NUMBER = re.compile(r"(.*?)(\d{1,9})(\.[a-z.]+)")
_NAMED = 5


def missing_files(names: Iterable[str]) -> list[str]:
    """The first few of each series, as the starts of their names."""
    series: dict[tuple[str, str, int | None], list[str]] = {}
    for name in names:
        if match := _OF_TOTAL.match(name):
            series.setdefault((match[1], match[3], int(match[4])), []).append(match[2])
        elif match := _LAST_NUMBER.fullmatch(name):
            series.setdefault((match[1], match[3], None), []).append(match[2])
    missing = []
    for (before, after, total), digits in series.items():
        numbers, width = set(map(int, digits)), min(map(len, digits))
        absent = (number for number in _expected(numbers, total) if number not in numbers)
        missing += [f"{before}{number:0{width}}{after}" for number in islice(absent, _NAMED)]
    return missing


def _expected(numbers: set[int], total: int | None) -> range:
    if total is not None:
        return range(1, total + 1) if total in numbers else range(total)
    # With no total, the numbers may be years or offsets. A series starts low and is dense.
    first, last = min(numbers), max(numbers)
    return range(first, last) if first <= 1 and last - first < 2 * len(numbers) else range(0)
