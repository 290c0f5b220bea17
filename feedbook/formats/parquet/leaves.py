"""Puts a nested column together from its leaves, each of which was read by itself."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feedbook.formats.columns import offsets_of


def merge_leaves(leaves: list[pa.ChunkedArray], kind: pa.DataType) -> pa.ChunkedArray:
    """Each leaf comes with all the lists and structs around it, which hold only that leaf."""
    if len(leaves) == 1:
        return leaves[0]
    return pa.chunked_array([_merge([leaf.combine_chunks() for leaf in leaves], kind)])


def _merge(leaves: list[pa.Array], kind: pa.DataType) -> pa.Array:
    first = leaves[0]
    if len(leaves) == 1:
        return first
    nulls = first.is_null() if first.null_count else None
    if pa.types.is_struct(kind):
        by_name: dict[str, list[pa.Array]] = {}
        for leaf in leaves:
            by_name.setdefault(leaf.type.field(0).name, []).append(leaf.field(0))
        children = [
            _merge(same, field.type) for same, field in zip(by_name.values(), kind, strict=True)
        ]
        return pa.StructArray.from_arrays(children, kind.names, mask=nulls)
    items = _merge([leaf.flatten() for leaf in leaves], kind.field(0).type)
    lengths = pc.list_value_length(first).fill_null(0)
    offsets = offsets_of(np.from_dlpack(lengths))
    if pa.types.is_map(kind):
        return pa.MapArray.from_arrays(offsets.astype(np.int32), *items.flatten(), mask=nulls)
    return pa.LargeListArray.from_arrays(offsets, items, mask=nulls)
