"""Watches a dataset's executions and the loop that consumes them."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any, Self, TypeVar

import ray
from ray.data import Dataset

from feedbook.profiling.collect import collect, labels
from feedbook.profiling.measurements import Consumer, Run
from feedbook.profiling.report import Report
from feedbook.profiling.sampler import Sampler
from feedbook.ray_private import Execution, ExecutionHook, spilled_bytes
from feedbook.values import whole_number

Batch = TypeVar("Batch")


class Profiler:
    """Profiles whatever a ``with`` block does with a dataset: a loop, several epochs or a write.

    Pass the loop's iterable through `watch` to have waiting and working timed apart. Read `report`
    after the block.

    Args:
        dataset: The ``ray.data.Dataset`` that the block consumes.

    >>> import feedbook, ray
    >>> dataset = ray.data.range(1000)
    >>> with feedbook.Profiler(dataset) as profiler:
    ...     for batch in profiler.watch(dataset.iter_batches(batch_size=100)):
    ...         total = batch["id"].sum()
    >>> profiler.report.consumer.batches
    10
    """

    def __init__(self, dataset: Dataset) -> None:
        if not isinstance(dataset, Dataset):
            raise ValueError(f"Expected a ray.data.Dataset, not {type(dataset).__name__}.")
        self._dataset = dataset
        self._executions: list[tuple[Execution, list[str]]] = []
        self._consumer = Consumer()
        self._report: Report | None = None

    @property
    def report(self) -> Report:
        """The `~feedbook.profiling.Report`, once the block has ended without an error."""
        if self._report is None:
            raise ValueError("There is a report only after the with block has ended normally.")
        return self._report

    def watch(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Yield the same batches. The time between two requests counts as your step.

        Args:
            batches: What your loop runs over, such as ``dataset.iter_torch_batches()``.
        """
        consumer, mark = self._consumer, time.perf_counter()
        for batch in batches:
            arrived = time.perf_counter()
            consumer.wait_s += arrived - mark
            consumer.batches += 1
            try:
                yield batch
            finally:
                mark = time.perf_counter()
                consumer.step_s += mark - arrived
        consumer.wait_s += time.perf_counter() - mark

    def __enter__(self) -> Self:
        self._consumer, self._report = Consumer(), None
        ray.put(None)  # Starts Ray if nothing has yet, as running the dataset would.
        self._spilled_before = spilled_bytes()
        with ExitStack() as stack:
            stack.enter_context(ExecutionHook(self._dataset.context, self._add, meter=True))
            self._sampler = stack.enter_context(Sampler(self._busy_operators))
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        wall_s = time.time() - self._sampler.began
        self._cleanup.close()
        executions, self._executions = self._executions, []
        if error_type is not None:
            return
        limits = self._dataset.context.execution_options.resource_limits.to_resource_dict()
        operators = collect((e.operators() for e, _ in executions), self._sampler.began)
        self._report = Report(
            Run(
                wall_s,
                operators,
                self._consumer,
                self._sampler.samples,
                self._sampler.resources,
                limits,
                max(0, spilled_bytes() - self._spilled_before),
            )
        )

    def _add(self, execution: Execution) -> None:
        self._executions.append((execution, labels(execution.operators())))

    def _busy_operators(self) -> frozenset[str]:
        return frozenset(
            name
            for execution, names in self._executions
            for name, tasks in zip(names, execution.submitted_tasks(), strict=True)
            if tasks
        )


def profile(
    ds: Dataset,
    consume: Callable[[Any], object] | None = None,
    batch_size: int | None = None,
    *,
    batch_format: str = "numpy",
    write: Callable[[Dataset], object] | None = None,
) -> Report:
    """Run a dataset once and report what limits it. A failing job raises its own error.

    Args:
        ds: The ``ray.data.Dataset``. Work that was materialized earlier is not part of the run.
        consume: Your step, such as a training step, called with each batch. With the default,
            None, the batches are fetched and dropped, which measures the dataset alone.
        batch_size: Rows in a batch. The default, None, gives one batch for each block.
        batch_format: What ``consume`` is given. The default, ``"numpy"``, is a dict of NumPy
            arrays. ``"pandas"`` is a ``DataFrame``, and ``"pyarrow"`` a ``Table``.
        write: For a job that ends in a write, a function that is given the dataset and writes it,
            such as ``lambda ds: ds.write_parquet("out")``. It cannot go with ``consume`` or
            ``batch_size``. The default, None, loops over the batches.

    Returns:
        A `~feedbook.profiling.Report`. Print it to read the verdict.

    >>> import feedbook, ray, time
    >>> dataset = ray.data.range(1000)
    >>> report = feedbook.profile(dataset, lambda batch: time.sleep(0.4), batch_size=100)
    >>> report.bottleneck.kind
    'consumer'
    """
    if write and (consume or batch_size):
        raise ValueError("A job that ends in a write has no loop: drop consume and batch_size.")
    if batch_size is not None:
        batch_size = whole_number("batch_size", batch_size)
    with Profiler(ds) as profiler:
        if write:
            write(ds)
        else:
            # With no step to feed, converting the batches would only add to the time.
            form = batch_format if consume else None
            for batch in profiler.watch(ds.iter_batches(batch_size=batch_size, batch_format=form)):
                if consume:
                    consume(batch)
    return profiler.report
