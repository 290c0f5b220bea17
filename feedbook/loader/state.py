"""A loader's position as JSON, with the settings under which it means the same batches."""

from collections.abc import Mapping
from typing import Any

from feedbook.values import whole_number

FORMAT_VERSION = 1
_EXPLAINED = {
    "data": "the data differs (other files, or files that have changed)",
    "split": "the split selects other rows",
}


def write_state(settings: dict[str, Any], epoch: int, step: int) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, "epoch": epoch, "step": step, **settings}


def read_state(state: Any, settings: dict[str, Any], steps: int) -> tuple[int, int]:
    """The epoch and the step, if the state belongs to these settings."""
    if not isinstance(state, Mapping):
        raise ValueError(f"A loader's state is a dict, not a {type(state).__name__}.")
    if state.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise ValueError(
            f"The state's format version is {state['format_version']!r}. Upgrade feedbook."
        )
    if missing := [name for name in write_state(settings, 0, 0) if name not in state]:
        raise ValueError(f"This is not a loader's state: it has no {missing[0]!r}.")
    if differing := [name for name, value in settings.items() if state[name] != value]:
        causes = (_cause(name, state[name], settings[name]) for name in differing)
        raise ValueError(f"The state is from another loader: {'; '.join(causes)}.")
    epoch, step = whole_number("epoch", state["epoch"], 0), whole_number("step", state["step"], 0)
    if step > steps:
        raise ValueError(f"The state's step is {step}, and an epoch has {steps}.")
    return epoch, step


def _cause(name: str, saved: Any, current: Any) -> str:
    label = "the number of lanes, which follows from buffer_bytes," if name == "lanes" else name
    return _EXPLAINED.get(name, f"{label} was {saved!r} and is now {current!r}")
