"""The blocks of a dataset, and datasets made of blocks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import ray
from ray.data import DataContext, Dataset
from ray.data._internal.batcher import Batcher
from ray.data._internal.execution.interfaces import RefBundle
from ray.data._internal.logical.interfaces import LogicalPlan
from ray.data._internal.logical.operators import InputData
from ray.data._internal.stats import DatasetStats
from ray.data.block import Block
from ray.data.dataset import MaterializedDataset


@dataclass(frozen=True)
class StoredBlock:
    """One block in the object store."""

    ref: ray.ObjectRef
    rows: int
    bytes: int
    _bundle: RefBundle


def stream_blocks(dataset: Dataset) -> Iterator[StoredBlock]:
    """Execute a dataset and give its blocks that hold rows, without fetching them."""
    for bundle in dataset.iter_internal_ref_bundles():
        for entry, ref, about in zip(
            bundle.blocks, bundle.block_refs, bundle.metadata, strict=True
        ):
            if about.num_rows:
                alone = RefBundle([entry], owns_blocks=False, schema=bundle.schema)
                yield StoredBlock(ref, about.num_rows, about.size_bytes, alone)


def dataset_of(blocks: list[StoredBlock], context: DataContext) -> Dataset:
    """Unlike ``from_arrow_refs``, this runs no task and takes pandas blocks too."""
    plan = LogicalPlan(InputData(input_data=[block._bundle for block in blocks]), context)
    return MaterializedDataset(plan, context, DatasetStats(metadata={}, parent=None))


def with_context(dataset: Dataset, context: DataContext) -> Dataset:
    """The same plan under other settings."""
    return Dataset(LogicalPlan(dataset._logical_plan.dag, context), context, dataset._in_stats)


def estimate_size(dataset: Dataset) -> tuple[int | None, int | None]:
    """Blocks and bytes, from the last step of the plan that knows them. Nothing runs."""
    blocks = size = None
    for step in dataset._logical_plan.dag.post_order_iter():
        blocks = step.estimated_num_outputs() or blocks
        size = step.infer_metadata().size_bytes or size
    return blocks, size


def rebatch(blocks: Iterable[Block], batch_size: int | None, drop_last: bool) -> Iterator[Block]:
    """Cut and join blocks as ``Dataset.iter_batches`` does."""
    batcher = Batcher(batch_size)
    for block in blocks:
        batcher.add(block)
        while batcher.has_batch():
            yield batcher.next_batch()
    batcher.done_adding()
    if batcher.has_any() and not drop_last:
        yield batcher.next_batch()
