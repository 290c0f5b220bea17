"""Rows wait in memory with a bit for each segment's start, and get their ids as batches."""

import numpy as np
import pyarrow as pa

from feedbook.loader.job import Batch

SEGMENT_IDS, POSITION_IDS = "segment_ids", "position_ids"
_STARTS, _USED = "\0starts", "\0used"  # Names that no column has.


def id_fields(length: int) -> list[pa.Field]:
    return [pa.field(name, pa.list_(pa.int32(), length)) for name in (SEGMENT_IDS, POSITION_IDS)]


def with_marks_for_ids(schema: pa.Schema) -> pa.Schema:
    length = schema.field(SEGMENT_IDS).type.list_size
    kept = [field for field in schema if field.name not in (SEGMENT_IDS, POSITION_IDS)]
    starts = pa.field(_STARTS, pa.list_(pa.uint8(), -(-length // 8)))
    return pa.schema([*kept, starts, pa.field(_USED, pa.int32())])


def marks(sizes: np.ndarray, counts: np.ndarray, length: int) -> Batch:
    """For rows with so many segments each, of these sizes."""
    ends, rows = np.cumsum(sizes), np.repeat(np.arange(len(counts)), counts)
    row_ends = ends[np.cumsum(counts) - 1]
    used = np.diff(row_ends, prepend=0)
    places = ends - sizes - (row_ends - used)[rows]
    starts = np.zeros((len(counts), -(-length // 8)), np.uint8)
    np.bitwise_or.at(starts, (rows, places // 8), (1 << places % 8).astype(np.uint8))
    return {_STARTS: starts, _USED: used.astype(np.int32)}


def with_ids(batch: Batch, length: int) -> Batch:
    """The batch with ids in place of its marks. Padding has 0 for both."""
    starts, used = batch[_STARTS], batch[_USED]
    rows, byte = starts.nonzero()  # They are few, so only these bytes are unpacked.
    (bits,) = np.unpackbits(starts[rows, byte], bitorder="little").nonzero()
    rows, places = rows[bits // 8], byte[bits // 8] * 8 + bits % 8
    sizes = np.diff(rows * length + places, append=len(used) * length)
    numbers = np.arange(1, len(rows) + 1) - np.searchsorted(rows, rows)
    segment_ids = np.repeat(numbers.astype(np.int32), sizes).reshape(-1, length)
    position_ids = np.repeat(places.astype(np.int32), sizes).reshape(-1, length)
    np.subtract(np.arange(length, dtype=np.int32), position_ids, out=position_ids)
    for row in np.flatnonzero(used < length).tolist():
        segment_ids[row, used[row] :] = position_ids[row, used[row] :] = 0
    kept = {name: values for name, values in batch.items() if name not in (_STARTS, _USED)}
    return kept | {SEGMENT_IDS: segment_ids, POSITION_IDS: position_ids}
