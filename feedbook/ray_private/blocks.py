"""The blocks of a dataset, and datasets made of blocks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import ray
from ray.data import DataContext, Dataset
from ray.data.block import Block

from feedbook.ray_private.support import needed_by

_WINDOWS = "feedbook.Pipeline"


@dataclass(frozen=True)
class StoredBlock:
    """One block in the object store."""

    ref: ray.ObjectRef
    rows: int
    bytes: int
    _bundle: Any


def stream_blocks(dataset: Dataset) -> Iterator[StoredBlock]:
    """Execute a dataset and give its blocks that hold rows, without fetching them."""
    for bundle in dataset.iter_internal_ref_bundles():
        with needed_by(_WINDOWS):
            blocks = [
                StoredBlock(ref, about.num_rows, about.size_bytes, _alone(bundle, entry))
                for entry, ref, about in zip(
                    bundle.blocks, bundle.block_refs, bundle.metadata, strict=True
                )
                if about.num_rows
            ]
        yield from blocks


def _alone(bundle: Any, entry: Any) -> Any:
    return type(bundle)((entry,), owns_blocks=False, schema=bundle.schema)


@needed_by(_WINDOWS)
def dataset_of(blocks: list[StoredBlock], context: DataContext) -> Dataset:
    """Unlike ``from_arrow_refs``, this runs no task and takes pandas blocks too."""
    from ray.data._internal.logical.operators.input_data_operator import InputData
    from ray.data._internal.stats import DatasetStats
    from ray.data.dataset import MaterializedDataset

    source = InputData(input_data=[block._bundle for block in blocks])
    return _dataset(MaterializedDataset, source, context, DatasetStats(metadata={}, parent=None))


@needed_by(f"{_WINDOWS}, and keep_all_rows in feedbook.DataConfig,")
def with_context(dataset: Dataset, context: DataContext) -> Dataset:
    """The same plan under other settings."""
    stats = (dataset if hasattr(dataset, "_in_stats") else dataset._plan)._in_stats
    return _dataset(Dataset, dataset._logical_plan.dag, context, stats)


def _dataset(kind: type[Dataset], last_step: Any, context: DataContext, stats: Any) -> Dataset:
    from ray.data._internal.logical.interfaces import LogicalPlan

    plan = LogicalPlan(last_step, context)
    if "context" in kind.__init__.__code__.co_varnames:
        return kind(plan, context, stats)
    from ray.data._internal.plan import ExecutionPlan  # Older releases keep the context there.

    return kind(ExecutionPlan(stats, context), plan)


def estimate_size(dataset: Dataset) -> tuple[int | None, int | None]:
    """Blocks and bytes, from the last step of the plan that knows them. Nothing runs."""
    blocks = size = None
    with needed_by(f"Estimating the size of a {_WINDOWS}"):
        for step in dataset._logical_plan.dag.post_order_iter():
            blocks = step.estimated_num_outputs() or blocks
            size = step.infer_metadata().size_bytes or size
    return blocks, size


def rebatch(blocks: Iterable[Block], batch_size: int | None, drop_last: bool) -> Iterator[Block]:
    """Cut and join blocks as ``Dataset.iter_batches`` does."""
    with needed_by(f"{_WINDOWS}.iter_batches"):
        from ray.data._internal.batcher import Batcher

        batcher = Batcher(batch_size)
    for block in blocks:
        batcher.add(block)
        while batcher.has_batch():
            yield batcher.next_batch()
    batcher.done_adding()
    if batcher.has_any() and not drop_last:
        yield batcher.next_batch()
