"""Runs examples one at a time on a private Ray. The tests and the site build both use it."""

import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass, field
from multiprocessing import Pipe
from pathlib import Path
from typing import Self

from feedbook.cluster import private_env, scratch_folder
from feedbook.guide import outputs
from feedbook.guide.catalog import Example, GuideError, read_text
from feedbook.guide.figures import STYLE, Figure
from feedbook.processes import end_session

DEFAULT_TIMEOUT_S = 240.0
_SETTINGS = {
    "FEEDBOOK_SITE": "..",  # From a report that a page shows, to the pages.
    "MPLBACKEND": "agg",
    "MATPLOTLIBRC": str(STYLE),
    "RAY_worker_niceness": "0",  # At Ray's low priority, any other busy process starves them.
}
_START_TIMEOUT_S = 120.0


class ExampleFailed(GuideError):
    """An example raised, hung or printed something other than its recording."""


@dataclass(frozen=True)
class Outcome:
    printed: str
    figures: list[Figure]
    error: str | None
    html_files: dict[str, bytes] = field(default_factory=dict)  # What it wrote, by name.


class Runner:
    """Keeps one host process, and with it at most one cluster.

    Examples share the host and its cluster. One that starts its own Ray gets a fresh host, after
    the shared one is gone. A failure ends the host, so that it cannot affect the next example.
    """

    def __init__(self, timeout_s: float = DEFAULT_TIMEOUT_S) -> None:
        self._timeout_s = timeout_s
        self._host: _Host | None = None
        self.outcomes: dict[Example, Outcome] = {}  # Of the examples that passed their check.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._host:
            self._host.close()
            self._host = None

    def run(self, script: Path, label: str, owns_cluster: bool = False) -> Outcome:
        """Run a script to its end, or raise `ExampleFailed` with ``label`` in the message."""
        try:
            if owns_cluster:
                self.close()
            self._host = self._host or _Host(shared=not owns_cluster)
            outcome = self._host.run(script, self._timeout_s)
            if outcome.error:
                raise ExampleFailed(f"failed.\n{outcome.printed}{outcome.error}")
        except ExampleFailed as failure:
            self.close()
            raise ExampleFailed(f"{label} {failure}") from None
        if owns_cluster:
            self.close()
        return outcome

    def check(self, example: Example) -> Outcome:
        """Run an example and compare its output with its recording."""
        cure = f"run `feedbook record {example.name}`"
        if not example.recording.exists():
            raise ExampleFailed(f"{example} has no recorded output: {cure}.")
        outcome = self.run(example.script, str(example), example.owns_cluster)
        compare(read_text(example.recording), outcome.printed, str(example), cure)
        self.outcomes[example] = outcome
        return outcome


def compare(recorded: str, printed: str, label: str, cure: str) -> None:
    if not outputs.matches(recorded, printed):
        raise ExampleFailed(
            f"{label} printed something else.\n{outputs.diff(recorded, printed)}\n"
            f"If the new output is right, {cure}."
        )


def running_order(examples: list[Example]) -> list[Example]:
    """Those that share the cluster come first, so that it starts once."""
    return sorted(examples, key=lambda example: example.owns_cluster)


class _Host:
    """The parent's handle on a `feedbook.guide.host` process."""

    def __init__(self, shared: bool) -> None:
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(scratch_folder()))
            self._log = scratch / "host.log"
            self._pipe, far_end = Pipe()
            stack.enter_context(self._pipe)
            arguments = [str(far_end.fileno()), str(scratch), "shared" if shared else "own"]
            with far_end, self._log.open("w") as log:
                process = subprocess.Popen(
                    [sys.executable, "-m", "feedbook.guide.host", *arguments],
                    env=private_env(scratch) | _SETTINGS,
                    cwd=scratch,
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    pass_fds=[far_end.fileno()],
                    start_new_session=True,
                )
            stack.enter_context(process)
            stack.callback(end_session, process.pid)
            self._receive(_START_TIMEOUT_S)
            self.close = stack.pop_all().close

    def run(self, script: Path, timeout_s: float) -> Outcome:
        self._pipe.send(str(script))
        return self._receive(timeout_s)

    def _receive(self, timeout_s: float) -> Outcome:
        try:
            if self._pipe.poll(timeout_s):
                return self._pipe.recv()
            problem = f"timed out after {timeout_s:g} s."
        except (EOFError, ConnectionError):
            problem = "lost its Python process."
        raise ExampleFailed(f"{problem}\n{self._log.read_text(errors='replace')[-2000:]}")
