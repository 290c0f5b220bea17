"""Decides what limited a run. These are pure functions of its measurements."""

from dataclasses import dataclass, field
from typing import Literal

from feedbook.profiling.measurements import Operator, Run, Work
from feedbook.profiling.starvation import worst_starvation
from feedbook.values import format_bytes

Kind = Literal["operator", "consumer", "spilling", "overhead", "starved", "none"]

_NOTICEABLE_S = 0.5  # Less than this is not worth a reader's time.
_LARGE_SHARE = 0.4  # A bottleneck accounts for at least this share of the run,
_LEAD = 1.4  # and for this many times as much as the runner-up.
_HEAVY_SPILL, _LIGHT_SPILL = 0.2, 0.01  # As shares of the largest operator's output.
_MANY_BLOCKS = 100
_TINY_BLOCK_S, _STRETCHED_BLOCK_S = 0.015, 0.1
_TINY_BLOCK_BYTES = 1_000_000
_SKEWED = 3.0


@dataclass(frozen=True)
class Bottleneck:
    """The verdict on a run.

    Attributes:
        kind: ``"operator"`` (one stage is slow), ``"consumer"`` (your own step is), ``"spilling"``
            (the object store overflowed), ``"overhead"`` (blocks or batches are too small),
            ``"starved"`` (tasks waited for resources) or ``"none"`` (nothing dominates).
        name: The operator, or the function within a fused one. None if there is none to blame.
        sentence: The verdict in words.
        evidence: The measurements behind it, as a list of sentences.
        advice: What to change.
    """

    kind: Kind
    name: str | None
    sentence: str
    evidence: list[str] = field(default_factory=list)
    advice: str = ""

    def __str__(self) -> str:
        return self.sentence


@dataclass(frozen=True)
class _Stage:
    """An operator or the consumer, with the time that it would need if it never had to wait."""

    needs_s: float
    operator: Operator | None

    @property
    def name(self) -> str:
        return self.operator.name if self.operator else "your step"


def judge(run: Run) -> Bottleneck:
    stages = [_Stage(_needs_s(run, operator), operator) for operator in run.operators]
    stages.append(_Stage(run.consumer.step_s, None))
    stages.sort(key=lambda stage: -stage.needs_s)
    dominant = _dominant(run, stages)
    return (
        _spilling(run, _HEAVY_SPILL)
        or (_slow_consumer(run) if dominant and not dominant.operator else None)
        or _starved(run)
        or _small_blocks(run, stages[0])
        or (_slow_operator(run, dominant) if dominant and dominant.operator else None)
        or _spilling(run, _LIGHT_SPILL)
        or _small_batches(run, stages[0])
        or _nothing(run, [(stage.name, stage.needs_s) for stage in stages])
    )


def _working_s(run: Run) -> float:
    return max(run.wall_s - run.startup_s, 1e-9)


def _needs_s(run: Run, operator: Operator) -> float:
    slots = operator.most_at_once
    if not operator.uses_actors:  # Backpressure may have kept it from using all that it could.
        fit = [run.resources.get(name, 0) // n for name, n in operator.request.items()]
        possible = min(operator.max_tasks or operator.tasks, run.resources.get("CPU", 1), *fit)
        slots = max(slots, int(possible))
    return max(operator.wall_s / max(slots, 1), operator.longest_task_s)


def _dominant(run: Run, stages: list[_Stage]) -> _Stage | None:
    runner_up_s = stages[1].needs_s if len(stages) > 1 else 0
    bar_s = max(_NOTICEABLE_S, _LARGE_SHARE * _working_s(run), _LEAD * runner_up_s)
    return stages[0] if stages[0].needs_s >= bar_s else None


def _spilling(run: Run, share: float) -> Bottleneck | None:
    largest = max(run.operators, key=lambda operator: operator.bytes, default=Operator(""))
    if run.spilled_bytes <= share * largest.bytes or not largest.bytes:
        return None
    store = format_bytes(run.resources.get("object_store_memory", 0))
    return Bottleneck(
        "spilling",
        None,
        f"The object store overflowed, and {format_bytes(run.spilled_bytes)} went to disk.",
        [f"{largest.name} gave {format_bytes(largest.bytes)}, and the store holds {store}."],
        "Replace materialize, sort and global shuffles with windows, or enlarge the store.",
    )


def _slow_consumer(run: Run) -> Bottleneck:
    consumer = run.consumer
    return Bottleneck(
        "consumer",
        None,
        "Your own step is the bottleneck: the data is ready before it is needed.",
        [
            f"The loop spent {consumer.step_s:.1f} s in your step "
            f"and {consumer.wait_s:.1f} s waiting."
        ],
        "Speed up the step, move its preprocessing into map_batches, or add consumers.",
    )


def _starved(run: Run) -> Bottleneck | None:
    found = worst_starvation(run)
    if found.lost_s < max(2 * _NOTICEABLE_S, 0.3 * run.wall_s):
        return None
    amount = format_bytes if found.resource == "memory" else "{:g}".format
    holder = "the dataset's resource_limits" if found.by_limit else "other tasks, actors or groups"
    return Bottleneck(
        "starved",
        None,
        f"The job was starved: its tasks waited for {found.resource} withheld by {holder}.",
        [
            f"Up to {amount(found.withheld)} of {amount(run.resources[found.resource])} "
            f"{found.resource} was out of reach, which cost about {found.lost_s:.1f} s "
            f"of {run.wall_s:.1f} s."
        ],
        "Raise resource_limits."
        if found.by_limit
        else "Run fewer trials or workers at once, lower their requests, or add nodes.",
    )


def _is_tiny(run: Run, operator: Operator) -> bool:
    if operator.blocks < _MANY_BLOCKS or operator.bytes >= _TINY_BLOCK_BYTES * operator.blocks:
        return False
    block_s = operator.wall_s / operator.blocks
    # A busy machine stretches every block, but not the share of the run that their work explains.
    explains_little = _needs_s(run, operator) < _working_s(run) / 3
    return block_s < (_STRETCHED_BLOCK_S if explains_little else _TINY_BLOCK_S)


def _small_blocks(run: Run, busiest: _Stage) -> Bottleneck | None:
    tiny = [operator for operator in run.operators if _is_tiny(run, operator)]
    real_work = busiest.operator not in tiny and busiest.needs_s > _LARGE_SHARE * _working_s(run)
    if not tiny or real_work or _working_s(run) < _NOTICEABLE_S:
        return None
    worst = max(tiny, key=lambda operator: operator.blocks)
    return Bottleneck(
        "overhead",
        worst.name,
        "The blocks are too many and too small, so scheduling them costs more than the work.",
        [
            f"{worst.name} gave {worst.blocks:,} blocks "
            f"of {format_bytes(worst.bytes / worst.blocks)} "
            f"and {1000 * worst.wall_s / worst.blocks:.1f} ms each, in {_working_s(run):.1f} s."
        ],
        "Make fewer blocks: lower override_num_blocks, or merge small files.",
    )


def _small_batches(run: Run, busiest: _Stage) -> Bottleneck | None:
    batches, working_s = run.consumer.batches, _working_s(run)
    unexplained_s = working_s - busiest.needs_s
    if batches < 10 * _MANY_BLOCKS or unexplained_s < max(_NOTICEABLE_S, working_s / 2):
        return None
    return Bottleneck(
        "overhead",
        None,
        "The batches are too many and too small, so cutting them costs more than the work.",
        [f"The loop waited {run.consumer.wait_s:.1f} s for {batches:,} batches."],
        "Raise batch_size.",
    )


def _slow_operator(run: Run, stage: _Stage) -> Bottleneck:
    operator = stage.operator
    assert operator
    functions = sorted(operator.functions, key=lambda function: -function.wall_s)
    if len(functions) > 1 and functions[0].wall_s < _LEAD * functions[1].wall_s:
        scale = stage.needs_s / operator.wall_s
        return _nothing(run, [(function.name, function.wall_s * scale) for function in functions])
    culprit: Work = functions[0] if len(functions) > 1 else operator
    # Two busy tasks on one core each get half of it, so the bar for computing lies below that.
    computes = culprit.cpu_s > 0.3 * culprit.wall_s
    evidence = [
        f"It took {culprit.wall_s:.1f} s in {culprit.tasks:,} tasks, at most "
        f"{operator.most_at_once} at once, in a run of {run.wall_s:.1f} s.",
        f"It used {culprit.cpu_s:.1f} s of CPU time.",
    ]
    if culprit.skew > _SKEWED and culprit.longest_task_s > stage.needs_s / 2:
        evidence.append(f"One task took {culprit.longest_task_s:.1f} s: the work is skewed.")
        advice = "Even out the blocks: repartition before it, or split the largest input."
    elif operator.uses_actors or operator.max_tasks:
        advice = "Enlarge its pool" + (", or make the function cheaper." if computes else ".")
    elif computes:
        advice = "Make the function cheaper, for example by vectorizing it, or add CPUs."
    else:
        advice = "Run more copies at once: lower its num_cpus, and give it enough blocks."
    doing = "computing" if computes else "waiting, for example on I/O or a GPU"
    sentence = f"{culprit.name} is the bottleneck, and it spends its time {doing}."
    return Bottleneck("operator", culprit.name, sentence, evidence, advice)


def _nothing(run: Run, needs: list[tuple[str, float]]) -> Bottleneck:
    evidence = [
        f"{name} needs {seconds:.1f} s of {run.wall_s:.1f} s." for name, seconds in needs[:2]
    ]
    if run.startup_s > _NOTICEABLE_S:
        evidence.append(f"Planning and starting workers or actors took {run.startup_s:.1f} s.")
    return Bottleneck(
        "none",
        None,
        "Nothing dominates this run.",
        evidence,
        "No single change will gain much. If the run was short, profile more data.",
    )
