"""Offers ranges of stored rows to Ray Data."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import pyarrow as pa
import ray
from ray.data import DataContext, Dataset, Datasource, ReadTask
from ray.data.block import BlockAccessor, BlockMetadata

from feedbook.formats.files import GroupedFile, spans
from feedbook.ray_private.contexts import using
from feedbook.shards.expressions import overlaps

_Piece = tuple[GroupedFile, int, int, float]  # A file, rows to skip and take, and bytes a row.
_TASK_BYTES = 64 * 2**20
_FEWEST_TASKS = 4  # Ray spends more on each task than reading a few MB takes.


def read_pieces(pieces: list[_Piece], schema: pa.Schema) -> Dataset:
    context = DataContext.get_current().copy()
    context.execution_options.preserve_order = True
    with using(context):
        if not pieces:
            return ray.data.from_arrow(pa.Table.from_batches([], schema))
        source = Shards(pieces, schema)  # Left alone, Ray would cut these into about 200 blocks.
        return ray.data.read_datasource(source, override_num_blocks=len(source.get_read_tasks(1)))


class Shards(Datasource):
    def __init__(self, pieces: list[_Piece], schema: pa.Schema) -> None:
        super().__init__()
        self._pieces, self._schema = pieces, schema

    def estimate_inmemory_data_size(self) -> int:
        return int(sum(take * row_bytes for _, _, take, row_bytes in self._pieces))

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, data_context: Any = None
    ) -> list[ReadTask]:
        """About 4 tasks, or as many as hold 64 MB each. So the blocks are the same anywhere."""
        tasks, task_bytes = [], min(_TASK_BYTES, self.estimate_inmemory_data_size() / _FEWEST_TASKS)
        for file, skip, take, row_bytes in self._pieces:
            # The row count is left unknown: count() would trust it, and miss a damaged file.
            for first, rows in _task_ranges(
                file.shard.group_rows if file.shard else [], skip, take, task_bytes / row_bytes
            ):
                about = BlockMetadata(None, int(rows * row_bytes), None, input_files=[file.path])
                read = partial(_read, file, first, rows, row_bytes, self._schema)
                tasks.append(ReadTask(read, about, self._schema, per_task_row_limit))
        return tasks


def _task_ranges(
    group_rows: list[int], skip: int, take: int, task_rows: float
) -> list[tuple[int, int]]:
    """Cut between groups. A file from TFDS has no known groups, and is one task."""
    takes = [rows for _, _, rows in overlaps(group_rows, skip, skip + take)] or [take]
    step = math.ceil(len(takes) / math.ceil(take / task_rows))
    edges = [skip + sum(takes[:index]) for index in range(0, len(takes) + step, step)]
    return [(start, stop - start) for start, stop in pairwise(edges)]


def _read(
    file: GroupedFile, skip: int, take: int, row_bytes: float, schema: pa.Schema
) -> Iterator[pa.Table]:
    for groups, span_skip, span_take in spans(file.group_rows, skip, take, row_bytes):
        yield _with_shapes(file.read(groups, schema).slice(span_skip, span_take))


def _with_shapes(table: pa.Table) -> pa.Table:
    """Older releases of Ray flatten Arrow's tensors in a batch, so they get Ray's own type."""
    for index, (field, column) in enumerate(zip(table.schema, table.columns, strict=True)):
        if isinstance(field.type, pa.FixedShapeTensorType) and len(table) and not column.null_count:
            first_row = BlockAccessor.for_block(table.select([index]).slice(0, 1))
            if first_row.to_batch_format("numpy")[field.name].ndim == 1:
                tensors = {field.name: column.combine_chunks().to_numpy_ndarray()}
                rays_own = BlockAccessor.batch_to_block(tensors)[field.name]
                table = table.set_column(index, field.name, rays_own)
    return table
