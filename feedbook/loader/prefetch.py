"""Reads groups and assembles batches in threads, a bounded distance ahead of the consumer."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import numpy as np
import pyarrow as pa

from feedbook.loader.arrays import Columns, interleave, to_columns
from feedbook.loader.copies import plan_copies
from feedbook.loader.order import EpochOrder
from feedbook.loader.source import Source

_CHUNK_BYTES = 16 * 2**20  # Several steps are assembled at once, which spreads Python's overhead.
_CHUNK_STEPS = 64
_CHUNKS_AHEAD = 2
Batch = dict[str, np.ndarray]


def template_of(schema: pa.Schema) -> Columns:
    return to_columns(pa.table([pa.nulls(0, field.type) for field in schema], schema.names))


def stream_batches(
    source: Source,
    order: EpochOrder,
    steps: range,
    finish: Callable[[int, Batch], Any] | None,
    threads: int,
) -> Generator[Any, None, None]:
    """The rank's batches, after ``finish(step, batch)``. Closing this ends the threads."""
    with ExitStack() as stack:

        def pool(name: str, size: int) -> ThreadPoolExecutor:
            executor = ThreadPoolExecutor(size, f"feedbook-{name}")
            stack.callback(executor.shutdown, cancel_futures=True)
            return executor

        # In this order, waiting reads are cancelled before anything that needs them is awaited.
        finishers, assembler, readers = (
            pool("finish", threads),
            pool("batch", 1),  # A second would only contend for the interpreter.
            pool("read", threads),
        )
        chunks = _ahead(_Chunks(source, order, readers, assembler).submit(steps), _CHUNKS_AHEAD)
        batches: Iterator[Any] = (batch for chunk in chunks for batch in chunk)
        if finish:
            numbered = zip(steps, batches, strict=True)
            batches = _ahead((finishers.submit(finish, *one) for one in numbered), 2 * threads)
        yield from batches


def _ahead(futures: Iterable[Future[Any]], distance: int) -> Iterator[Any]:
    waiting: deque[Future[Any]] = deque()
    for future in futures:
        waiting.append(future)
        if len(waiting) > distance:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


class _Chunks:
    """Reads each group once, and holds it for as long as one of the rank's lanes will need it."""

    def __init__(
        self,
        source: Source,
        order: EpochOrder,
        readers: ThreadPoolExecutor,
        assembler: ThreadPoolExecutor,
    ) -> None:
        self._source, self._order, self._readers, self._assembler = (
            source,
            order,
            readers,
            assembler,
        )
        self._template = template_of(source.schema)
        self._held: dict[int, Future[Columns]] = {}

    def submit(self, steps: range) -> Iterator[Future[list[Batch]]]:
        for number, chunk in enumerate(self._cut(steps)):
            slots, places = self._order.locate(chunk)
            needed = {slot: self._hold(slot) for slot in np.unique(slots).tolist()}
            yield self._assembler.submit(self._assemble, needed, slots, places)
            del needed
            lanes = (
                self._order.remaining(chunk.stop) if chunk.stop <= self._order.full_steps else []
            )
            wanted = {slot for lane in lanes for slot in (*lane[:2], lane[-1])}
            self._held = {slot: read for slot, read in self._held.items() if slot in wanted}
            if number >= _CHUNKS_AHEAD:  # Reading ahead any sooner would delay the first batch.
                for slot in (slot for lane in lanes for slot in lane[:2]):
                    self._hold(slot)

    def _cut(self, steps: range) -> Iterator[range]:
        groups = self._source.groups
        row_bytes = sum(group.bytes for group in groups) / sum(group.rows for group in groups)
        rank_rows = max(1, self._order.locate(range(1))[0].size)
        most = int(np.clip(_CHUNK_BYTES // (max(1, row_bytes) * rank_rows), 1, _CHUNK_STEPS))
        start, size = steps.start, 1
        while start < steps.stop:
            stop = max(start + 1, min(start + size, self._order.full_steps))
            yield range(start, stop)
            start, size = stop, min(most, 4 * size)

    def _hold(self, slot: int) -> Future[Columns]:
        if slot not in self._held:
            self._held[slot] = self._readers.submit(self._load, slot)
        return self._held[slot]

    def _load(self, slot: int) -> Columns:
        """The rows are shuffled now, while they are still in the processor's cache."""
        group, rows = self._source.groups[self._order.groups[slot]], self._order.row_order(slot)
        columns = to_columns(group.read(self._source.schema))
        return {name: column.take(rows) for name, column in columns.items()}

    def _assemble(
        self, needed: dict[int, Future[Columns]], slots: np.ndarray, places: np.ndarray
    ) -> list[Batch]:
        copies = [(needed[copy.slot].result(), copy) for copy in plan_copies(slots, places)]
        joined = interleave(self._template, slots.shape, copies)
        return [{name: column.at(n) for name, column in joined.items()} for n in range(len(slots))]
