"""Chooses a unit for INT96, the timestamps that Spark, Hive and Impala write.

They hold nanoseconds in any year. Arrow's nanoseconds wrap around outside 1677 to 2262, so the unit
is microseconds unless the file has finer times, and no value may then change silently.
"""

import base64
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from feedbook.formats.columns import is_list


def evident_unit(metadata: pq.FileMetaData, columns: set[str]) -> str | None:
    """The unit that the writer had the values in, if the footer shows it."""
    if not columns:
        return "us"
    notes = metadata.metadata or {}
    if stored := notes.get(b"ARROW:schema"):
        fields = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored)))
        types = [str(field.type) for field in fields if field.name in columns]
        if not any("timestamp[ns" in kind for kind in types):
            return "us"
        return (
            None if any(f"timestamp[{unit}" in kind for kind in types for unit in "smu") else "ns"
        )
    return "us" if any(key.startswith(b"org.apache.spark.") for key in notes) else None


def other_unit(unit: str) -> str:
    return "ns" if unit == "us" else "us"


def has_nanoseconds(micro: pa.Table, nano: pa.Table) -> bool:
    """Given the same rows in both units. A product wraps around just as the reading did."""
    return any((coarse * 1000 != fine).any() for coarse, fine in _pairs(micro, nano))


def check_exact(table: pa.Table, in_other_unit: pa.Table, unit: str) -> None:
    if unit == "us":
        is_exact = not has_nanoseconds(table, in_other_unit)
    else:
        is_exact = all(
            (fine // 1000 == coarse).all() for coarse, fine in _pairs(in_other_unit, table)
        )
    if not is_exact:
        raise ValueError(
            f"the INT96 timestamps in {table.column_names} do not all fit in {unit!r}, the unit "
            "that suits its first rows. Write them again with a unit of their own."
        )


def _pairs(micro: pa.Table, nano: pa.Table) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for coarse, fine in zip(micro.columns, nano.columns, strict=True):
        yield from _differing(coarse.combine_chunks(), fine.combine_chunks())


def _differing(coarse: pa.Array, fine: pa.Array) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The leaves whose type follows the unit, as integers."""
    if coarse.type == fine.type:
        return
    if pa.types.is_timestamp(coarse.type):
        yield _integers(coarse), _integers(fine)
    elif is_list(coarse.type):
        yield from _differing(coarse.flatten(), fine.flatten())
    elif pa.types.is_map(coarse.type):
        yield from _differing(coarse.values, fine.values)
    elif pa.types.is_struct(coarse.type):
        for children in zip(coarse.flatten(), fine.flatten(), strict=True):
            yield from _differing(*children)


def _integers(times: pa.Array) -> np.ndarray:
    return times.drop_null().view(pa.int64()).to_numpy()
