"""A finding, and the ranking of all that the rules find."""

import pkgutil
from dataclasses import dataclass
from importlib import import_module
from typing import Literal

from feedbook.profiling.measurements import Run

Kind = Literal["operator", "consumer", "spilling", "overhead", "starved", "none"]

NOTICEABLE_S = 0.5  # Less than this is not worth a reader's time,
NOTICEABLE_SHARE = 0.04  # nor is less than this part of the run.
# Nobody can measure how much faster the user's own code could be, so it is put at a fifth.
ASSUMED_GAIN = 0.195


@dataclass(frozen=True)
class Finding:
    """One cause of lost time.

    Attributes:
        cause: Its short name, such as ``"few-tasks"``. :doc:`findings` explains each.
        summary: What is wrong, in a sentence.
        evidence: The measurements behind it, as a list of sentences.
        cure: The change to make.
        saves_s: The seconds that the cure would take off the run, as an estimate.
        name: The operator, or the function within a fused one. None if there is none to blame.
        kind: What `Bottleneck` calls it.
    """

    cause: str
    summary: str
    evidence: list[str]
    cure: str
    saves_s: float
    name: str | None = None
    kind: Kind = "operator"

    @property
    def text(self) -> str:
        """The summary and the evidence together."""
        return " ".join([self.summary, *self.evidence])

    @property
    def link(self) -> str:
        """The address, within the guide, of the section on this cause."""
        return f"findings.html#{self.cause}"

    def __str__(self) -> str:
        return f"{self.cause}: {self.text} {self.cure}"


def findings_of(run: Run) -> list[Finding]:
    """Largest saving first, but after whatever stopped the job or killed its workers."""
    from feedbook.profiling import rules

    found = []
    for module in pkgutil.iter_modules(rules.__path__):
        rule = import_module(f"{rules.__name__}.{module.name}")
        least_s = getattr(rule, "LEAST_S", max(NOTICEABLE_S, NOTICEABLE_SHARE * run.wall_s))
        found += [finding for finding in rule.find(run) if finding.saves_s >= least_s]
    found = [one for one in found if not _is_explained(one, found)]
    known = {fault.cause for fault in run.faults}
    found = [finding for finding in found if finding.cause not in known]
    return [*run.faults, *sorted(found, key=lambda finding: -finding.saves_s)]


def _is_explained(finding: Finding, found: list[Finding]) -> bool:
    """A function with a known, larger fault need not also be called slow."""
    return finding.cause == "function" and any(
        other.name == finding.name and other.saves_s > finding.saves_s for other in found
    )
