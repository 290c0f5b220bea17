"""Runs a list of examples with progress, to check them for the site or to record them."""

import sys
import time
from collections.abc import Callable

from feedbook.guide import outputs
from feedbook.guide.catalog import Example, read_text
from feedbook.guide.models import fetch_models
from feedbook.guide.runner import ExampleFailed, Outcome, Runner, running_order
from feedbook.guide.saved_outcomes import forget_outcome, save_outcome


def check_all(examples: list[Example], timeout_s: float) -> dict[Example, Outcome]:
    return _run_all(examples, timeout_s, _check_and_save)


def record_all(examples: list[Example], timeout_s: float) -> None:
    _run_all(examples, timeout_s, _record)


def _check_and_save(runner: Runner, example: Example) -> Outcome:
    forget_outcome(example)  # If it fails now, no quick build may pass on its earlier output.
    outcome = runner.check(example)
    save_outcome(example, outcome)
    return outcome


def _record(runner: Runner, example: Example) -> Outcome:
    outcome = runner.run(example.script, str(example), example.owns_cluster)
    before = read_text(example.recording) if example.recording.exists() else ""
    example.recording.write_text(outputs.rerecord(before, outcome.printed), encoding="utf-8")
    if changes := outputs.diff(before, outcome.printed):
        print(changes, flush=True)
    return outcome


def _run_all(
    examples: list[Example], timeout_s: float, run: Callable[[Runner, Example], Outcome]
) -> dict[Example, Outcome]:
    """Go on after a failure, and raise all the failures together at the end."""
    fetch_models(examples)
    outcomes, failures = {}, []
    with Runner(timeout_s) as runner:
        for number, example in enumerate(running_order(examples), 1):
            print(f"[{number}/{len(examples)}] {example.name}", file=sys.stderr, flush=True)
            started = time.monotonic()
            try:
                outcomes[example] = run(runner, example)
            except ExampleFailed as failure:
                failures.append(str(failure))
            verdict = "ok" if example in outcomes else "FAILED"
            print(f"    {verdict} in {time.monotonic() - started:.1f} s", file=sys.stderr)
    if failures:
        raise ExampleFailed("\n\n".join(failures))
    return outcomes
