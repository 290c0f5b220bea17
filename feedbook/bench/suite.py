"""Expands a suite file, in the YAML form of Ray's release tests, into its cases."""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml

MAX_FILE_BYTES = 1_000_000
MAX_CASES = 10_000
MAX_EXPANDED = 20_000_000  # Characters, with each value counting for at least _VALUE_COST.
_VALUE_COST = 20
_VARIABLE = re.compile(r"\{\{\s*([^{}\s]+)\s*\}\}")
Fields = dict[str, Any]


class SuiteError(ValueError):
    """A problem with a suite file, worded for the user."""


@dataclass(frozen=True)
class Case:
    """All of a case's keys, also those that feedbook does not use."""

    fields: Fields
    suite_folder: Path

    @property
    def name(self) -> str:
        return self.fields["name"]

    @property
    def folder(self) -> Path:
        return self.suite_folder / str(self.get("working_dir") or "")

    @property
    def is_chaos(self) -> bool:
        return "chaos" in f"{self.name} {self.get('run.prepare')} {self.get('run.script')}".lower()

    def get(self, path: str) -> Any:
        """The value at a path such as ``run.timeout``, or None."""
        value: Any = self.fields
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value


def load_yaml(path: Path) -> Any:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise SuiteError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes.")
    try:
        with path.open("rb") as file:
            return yaml.load(file, _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise SuiteError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def load_suite(path: Path) -> list[Case]:
    return [Case(fields, path.resolve().parent) for fields in expand(load_yaml(path))]


def select(cases: list[Case], patterns: list[str], frequency: str | None) -> list[Case]:
    """The cases whose names match a pattern such as ``sort*``, in the file's order."""

    def matches(case: Case, pattern: str) -> bool:
        return case.name == pattern or fnmatchcase(case.name, pattern)

    for pattern in patterns:
        if not any(matches(case, pattern) for case in cases):
            raise SuiteError(f"There is no case {pattern!r}. `feedbook bench list` names them.")
    named = [case for case in cases if any(matches(case, one) for one in patterns or ["*"])]
    if not (chosen := [case for case in named if frequency in (None, case.get("frequency"))]):
        raise SuiteError(f"No case has the frequency {frequency!r}." if frequency else "No cases.")
    return chosen


def expand(entries: Any) -> list[Fields]:
    if not isinstance(entries, list):
        raise SuiteError("A suite is a list of cases, each starting with `- name:`.")
    defaults: Fields | None = None
    cases: dict[str, Fields] = {}
    expander = _Expander()
    for number, entry in enumerate(entries, 1):
        if not (isinstance(entry, dict) and isinstance(entry.get("name"), str | int | float)):
            raise SuiteError(f"Entry {number} of the suite has no name.")
        try:
            entry = expander.fill(entry, None) | {"name": str(entry["name"])}
            if entry["name"] == "DEFAULTS":
                if defaults is not None:
                    raise SuiteError("the name is a duplicate")
                defaults = entry
                continue
            for case in expander.cases(_merge(defaults or {}, entry), MAX_CASES - len(cases)):
                if cases.setdefault(case["name"], case) is not case:
                    raise SuiteError(f"the name {case['name']!r} is a duplicate")
        except SuiteError as cause:
            raise SuiteError(f"Case {entry['name']!r}: {cause}.") from None
        except RecursionError:
            raise SuiteError(f"Case {entry['name']!r}: it contains itself.") from None
    return list(cases.values())


class _Expander:
    """Counts what it copies, because a few YAML aliases can stand for gigabytes."""

    def __init__(self) -> None:
        self._budget = MAX_EXPANDED

    def cases(self, entry: Fields, room: int) -> Iterator[Fields]:
        matrix, variations = entry.pop("matrix", None), entry.pop("variations", None)
        if matrix is not None and variations is not None:
            raise SuiteError("it has both a matrix and variations")
        if variations is None:
            yield from (self.fill(entry, values) for values in _combinations(matrix, room))
            return
        _check_room(len(_list(variations, "variations")), room)
        for variation in variations:
            if not (isinstance(variation, dict) and variation.get("__suffix__") is not None):
                raise SuiteError("each variation needs a __suffix__")
            case = _merge(entry, variation)
            case["name"] = f"{case['name']}.{case.pop('__suffix__')}"
            yield self.fill(case, {})

    def fill(self, value: Any, variables: Fields | None) -> Any:
        """A copy with the variables put in. With None, they are left as they are."""
        self._spend(len(value) if isinstance(value, str) else 0)
        if isinstance(value, dict):
            return {self.fill(k, variables): self.fill(v, variables) for k, v in value.items()}
        if isinstance(value, list):
            return [self.fill(item, variables) for item in value]
        if not isinstance(value, str) or variables is None:
            return value

        def substitute(match: re.Match[str]) -> str:
            if match[1] not in variables:
                raise SuiteError(f"the variable {match[1]!r} is unknown")
            self._spend(len(text := str(variables[match[1]])))
            return text

        return _VARIABLE.sub(substitute, value)

    def _spend(self, characters: int) -> None:
        self._budget -= max(characters, _VALUE_COST)
        if self._budget < 0:
            raise SuiteError(f"the suite expands past the limit of {MAX_EXPANDED:,} characters")


def _combinations(matrix: Any, room: int) -> Iterator[Fields]:
    if matrix is None:
        _check_room(1, room)
        yield {}
        return
    if not (isinstance(matrix, dict) and isinstance(setup := matrix.get("setup") or {}, dict)):
        raise SuiteError("matrix.setup must map variables to lists of values")
    options = [_list(values, f"matrix.setup.{name}") for name, values in setup.items()]
    adjustments = matrix.get("adjustments") or []
    if adjustments or not setup:
        _list(adjustments, "matrix.adjustments")
    if not all(isinstance(one, dict) and isinstance(one.get("with"), dict) for one in adjustments):
        raise SuiteError("each of matrix.adjustments needs `with`")
    _check_room(bool(setup) * math.prod(map(len, options)) + len(adjustments), room)
    if setup:
        yield from (dict(zip(setup, row, strict=True)) for row in itertools.product(*options))
    yield from (adjustment["with"] for adjustment in adjustments)


def _list(value: Any, name: str) -> list[Any]:
    if not (isinstance(value, list) and value):
        raise SuiteError(f"{name} must be a list with something in it")
    return value


def _check_room(count: int, room: int) -> None:
    if count > room:
        raise SuiteError(f"the suite expands past the limit of {MAX_CASES:,} cases")


def _merge(under: Fields, over: Fields) -> Fields:
    merged = dict(under)
    for key, value in over.items():
        both = isinstance(value, dict) and isinstance(under.get(key), dict)
        merged[key] = _merge(under[key], value) if both else value
    return merged


class _Loader(yaml.SafeLoader):
    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        super().flatten_mapping(node)
        if len(node.value) > MAX_CASES:  # Each `<<` merge can multiply the keys.
            raise yaml.YAMLError(f"a mapping is past the limit of {MAX_CASES:,} keys")
