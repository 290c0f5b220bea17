"""What a pipeline knows about its windows, and the advice that follows from it."""

import math
from dataclasses import dataclass, field, replace

import ray

from feedbook.pipeline.windowing import WindowSize
from feedbook.ray_private.blocks import StoredBlock
from feedbook.values import format_bytes

READ_AHEAD_BLOCKS = 2  # Finished blocks that may wait beyond the window being prepared.


@dataclass(frozen=True)
class Summary:
    """The windows of a pipeline. A figure that cannot be estimated yet is None.

    Attributes:
        windows: Windows in one pass over the dataset.
        estimated: True until a whole pass has run.
        blocks_per_window: Blocks in the fullest window, before its steps.
        bytes_per_window: Bytes in the largest window, before its steps.
        bytes_in_flight: An estimate of the most that the pipeline holds in the object store: the
            window that you consume, the one being prepared and the blocks that are read ahead.
        advice: Sentences that say what to change. The list is empty if all is well.
        windows_prepared: Windows so far, over all passes.
        rows: Rows in those windows, after their steps.
        bytes: Bytes in those windows, after their steps.
        blocks: Blocks in those windows, after their steps.
        prepare_s: The seconds that it took to prepare them.
        wait_s: The seconds that the consumer spent waiting for a window.
    """

    windows: int | None = None
    estimated: bool = True
    blocks_per_window: int | None = None
    bytes_per_window: int | None = None
    bytes_in_flight: int | None = None
    advice: list[str] = field(default_factory=list)
    windows_prepared: int = 0
    rows: int = 0
    bytes: int = 0
    blocks: int = 0
    prepare_s: float = 0.0
    wait_s: float = 0.0

    def __str__(self) -> str:
        def known(value: object) -> str:
            return "unknown" if value is None else str(value)

        size = self.bytes_per_window and format_bytes(self.bytes_per_window)
        lines = [
            f"Windows in a pass: {known(self.windows)}{' (estimated)' if self.estimated else ''}",
            f"Largest window: {known(self.blocks_per_window)} blocks, {known(size)}",
        ]
        if self.windows_prepared:
            lines += [
                f"So far: {self.windows_prepared:,} windows, {self.blocks:,} blocks, "
                f"{self.rows:,} rows, {format_bytes(self.bytes)}",
                f"Preparing took {self.prepare_s:.2f} s, "
                f"and the consumer waited {self.wait_s:.2f} s",
            ]
        return "\n".join([*lines, *(f"Advice: {line}" for line in self.advice)])


def estimate(size: WindowSize, blocks: int | None, total_bytes: int | None) -> Summary:
    """The windows that equal blocks would form."""
    block_bytes = total_bytes / blocks if blocks and total_bytes else None
    per_window = size.blocks or blocks
    if size.bytes:
        per_window = max(1, int(size.bytes // block_bytes)) if block_bytes else None
    if not (blocks and per_window):
        return Summary(blocks_per_window=per_window, bytes_per_window=size.bytes)
    per_window = min(per_window, blocks)
    return Summary(
        windows=math.ceil(blocks / per_window),
        blocks_per_window=per_window,
        bytes_per_window=round(per_window * block_bytes) if block_bytes else None,
    )


def advise(summary: Summary, output_bytes: int | None, cpus: int, store_bytes: float) -> Summary:
    """Add the advice. ``output_bytes`` is a window's size after its steps, if it has any."""
    advice, in_flight = [], None
    blocks, size = summary.blocks_per_window, summary.bytes_per_window
    if blocks and blocks < cpus:
        advice.append(
            f"Too few blocks: a window of {blocks} cannot keep {cpus} CPUs busy. "
            "Use larger windows or smaller blocks."
        )
    if blocks and size:
        # One window is being consumed. The next is there as input and, with steps, as output too.
        windows = [size, size] if output_bytes is None else [output_bytes, size, output_bytes]
        in_flight = sum(windows) + (READ_AHEAD_BLOCKS + cpus) * size // blocks
        if summary.windows == 1:
            windows = windows[1:]
            in_flight = sum(windows)
        if in_flight > 0.8 * store_bytes:  # Ray starts to spill before the store is full.
            advice.append(
                f"Windows may spill: {len(windows)} in flight and the read-ahead hold "
                f"{format_bytes(in_flight)} of a {format_bytes(store_bytes)} store. "
                "Use smaller windows."
            )
    return replace(summary, advice=advice, bytes_in_flight=in_flight)


class Recorder:
    """Keeps totals only, so an endless pipeline does not grow."""

    def __init__(
        self, size: WindowSize, source: tuple[int | None, int | None], steps: bool
    ) -> None:
        self.wait_s = 0.0
        self.known_empty = False
        self._size, self._source, self._has_steps = size, source, steps
        self._seen = Summary()
        self._largest_output = 0
        self._advised: set[str] = set()

    def add_window(self, sizes: list[int], output: list[StoredBlock], seconds: float) -> None:
        seen, output_bytes = self._seen, sum(block.bytes for block in output)
        self._largest_output = max(self._largest_output, output_bytes)
        self._seen = replace(
            seen,
            blocks_per_window=max(seen.blocks_per_window or 0, len(sizes)),
            bytes_per_window=max(seen.bytes_per_window or 0, sum(sizes)),
            windows_prepared=seen.windows_prepared + 1,
            rows=seen.rows + sum(block.rows for block in output),
            bytes=seen.bytes + output_bytes,
            blocks=seen.blocks + len(output),
            prepare_s=seen.prepare_s + seconds,
        )

    def end_pass(self, windows: int) -> None:
        self._seen = replace(self._seen, windows=windows, estimated=False)
        self.known_empty = not self._seen.rows

    def summary(self) -> Summary:
        summary = replace(self._seen, wait_s=self.wait_s)
        if summary.estimated and not summary.windows_prepared:
            summary = estimate(self._size, *self._source)
        elif summary.estimated and self._source[0] and summary.blocks_per_window:
            expected = math.ceil(self._source[0] / summary.blocks_per_window)
            summary = replace(summary, windows=max(expected, summary.windows_prepared))
        output = (self._largest_output or summary.bytes_per_window) if self._has_steps else None
        cluster = ray.cluster_resources()
        return advise(summary, output, int(cluster.get("CPU", 1)), cluster["object_store_memory"])

    def new_advice(self) -> list[str]:
        """Each kind of advice is given once."""
        by_kind = {line.partition(":")[0]: line for line in self.summary().advice}
        fresh = [line for kind, line in by_kind.items() if kind not in self._advised]
        self._advised.update(by_kind)
        return fresh
