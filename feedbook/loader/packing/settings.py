"""How to pack, checked against the columns."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from feedbook.formats.columns import is_list, undecorated
from feedbook.loader.packing.ids import POSITION_IDS, SEGMENT_IDS

Filler = float | Mapping[str, float] | None


class Settings(NamedTuple):
    length: int
    eos: dict[str, float]  # By column.
    pad: dict[str, float]
    split_documents: bool
    use_statistics: bool

    @property
    def has_eos(self) -> bool:
        return bool(self.eos)

    def fillers(self, name: str) -> tuple[float | None, float]:
        """A column's end token, or None to repeat the document's last value, and its padding."""
        return self.eos.get(name), self.pad.get(name, 0)

    def essence(self) -> list[Any]:
        """What the rows depend on."""
        pad = {name: value for name, value in self.pad.items() if value}
        return [self.length, sorted(self.eos.items()), sorted(pad.items()), self.split_documents]

    def number_types(self, schema: pa.Schema) -> dict[str, pa.DataType]:
        types = {field.name: _number_type(field) for field in schema}
        for what, values in (("eos", self.eos), ("pad", self.pad)):
            for name, value in values.items():
                if not _can_hold(types[name], value):
                    raise ValueError(f"{what}={value} does not fit {name!r}, of {types[name]}.")
        return types


def by_column(what: str, given: Filler, columns: list[str]) -> dict[str, float]:
    """A single number is for the first column."""
    if given is None:
        return {}
    values = dict(given) if isinstance(given, Mapping) else {columns[0]: given}
    for name, value in values.items():
        if name not in columns:
            raise ValueError(f"{what} names {name!r}, and the packed columns are {columns}.")
        if not isinstance(value, Real | np.bool_):
            raise ValueError(f"{what} must be a token's number, not {value!r}.")
        values[name] = int(value) if float(value).is_integer() else float(value)
    return values


def _number_type(field: pa.Field) -> pa.DataType:
    if field.name in (SEGMENT_IDS, POSITION_IDS):
        raise ValueError(f"Packing adds the column {field.name!r}, so it cannot pack one.")
    kind = undecorated(field.type)
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
    if not (is_list(kind) and any(is_kind(kind.value_type) for is_kind in kinds)):
        raise ValueError(
            f"Column {field.name!r} holds {field.type}. Packed needs a list of numbers in each "
            "row, so tokenize text first."
        )
    return kind.value_type


def _can_hold(kind: pa.DataType, value: float) -> bool:
    if pa.types.is_floating(kind):
        return True
    if pa.types.is_boolean(kind):
        return value in (0, 1)
    limits = np.iinfo(kind.to_pandas_dtype())
    return isinstance(value, int) and limits.min <= value <= limits.max
