"""Reads groups and assembles batches in threads, a bounded distance ahead of the consumer."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from feedbook.loader.assembly import Batch, assemble
from feedbook.loader.columns import Kinds
from feedbook.loader.copies import Copy, plan_copies
from feedbook.loader.held import Held, Loading
from feedbook.loader.order import EpochOrder
from feedbook.loader.plan import Plan

_CHUNK_BYTES = 16 * 2**20  # Several steps are assembled at once, which spreads Python's overhead.
_CHUNK_STEPS = 64
_CHUNKS_AHEAD = 2
_SHARE_OF_BUFFER = 16  # A chunk, or what one thread is decoding, takes this part of it at most.
_REMOTE_READERS = 32


def stream_batches(
    plan: Plan,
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
            pool("read", _reader_count(plan, threads)),
        )
        chunks = _ahead(_Chunks(plan, order, readers, assembler).submit(steps), _CHUNKS_AHEAD)
        batches: Iterator[Any] = (batch for chunk in chunks for batch in chunk)
        if finish:
            numbered = zip(steps, batches, strict=True)
            batches = _ahead((finishers.submit(finish, *one) for one in numbered), 2 * threads)
        yield from batches


def _reader_count(plan: Plan, threads: int) -> int:
    """Remote reads mostly wait. But each takes memory, so there are fewer than lanes."""
    wanted = max(threads, _REMOTE_READERS) if plan.source.is_remote else threads
    largest = min(int(plan.runs.held_bytes.max()), 2 * _read_bytes(plan))
    return min(wanted, max(2, plan.buffer_bytes // (6 * max(1, largest))))


def _read_bytes(plan: Plan) -> int:
    return max(2**22, plan.buffer_bytes // (2 * _SHARE_OF_BUFFER))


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
        plan: Plan,
        order: EpochOrder,
        readers: ThreadPoolExecutor,
        assembler: ThreadPoolExecutor,
    ) -> None:
        self._plan, self._order, self._readers, self._assembler = plan, order, readers, assembler
        self._kinds = Kinds.of(plan.source.schema)
        self._loading = Loading(plan.source, self._kinds, _read_bytes(plan))
        self._held: dict[int, Future[Held]] = {}
        self._step_bytes = 0  # As measured on the latest chunk.

    def submit(self, steps: range) -> Iterator[Future[list[Batch]]]:
        for number, chunk in enumerate(self._cut(steps)):
            slots, places = self._order.locate(chunk)
            needed = [(self._hold(copy.slot), copy) for copy in plan_copies(slots, places)]
            batches = self._assembler.submit(self._assemble, needed, slots.shape)
            yield batches
            if number == 0:
                batches.result()  # How large the next chunk may be depends on this one.
            del needed, batches
            lanes = (
                self._order.remaining(chunk.stop) if chunk.stop <= self._order.full_steps else []
            )
            wanted = {slot for lane in lanes for slot in (*lane[:2], lane[-1])}
            self._held = {slot: read for slot, read in self._held.items() if slot in wanted}
            if number >= _CHUNKS_AHEAD:  # Reading ahead any sooner would delay the first batch.
                for slot in (slot for lane in lanes for slot in lane[:2]):
                    self._hold(slot)

    def _cut(self, steps: range) -> Iterator[range]:
        chunk_bytes = min(_CHUNK_BYTES, self._plan.buffer_bytes // _SHARE_OF_BUFFER)
        start, size = steps.start, 1
        while start < steps.stop:
            stop = max(start + 1, min(start + size, self._order.full_steps))
            yield range(start, stop)
            fitting = chunk_bytes // max(1, self._step_bytes)
            start, size = stop, max(1, min(fitting, _CHUNK_STEPS, 4 * size))

    def _hold(self, slot: int) -> Future[Held]:
        if slot not in self._held:
            self._held[slot] = self._readers.submit(self._load, slot)
        return self._held[slot]

    def _load(self, slot: int) -> Held:
        runs, run = self._plan.runs, self._order.groups[slot]
        file, start, size = (
            runs.files[runs.file[run]],
            int(runs.start[run]),
            int(runs.held_bytes[run]),
        )
        return self._loading.load(file, start, size, self._order.row_order(slot))

    def _assemble(
        self, needed: list[tuple[Future[Held], Copy]], shape: tuple[int, int]
    ) -> list[Batch]:
        copies = [(read.result(), copy) for read, copy in needed]
        batches, size = assemble(self._plan.source, self._kinds, shape, copies)
        self._step_bytes = size // len(batches)
        return batches
