"""A shuffle has far more partitions than its data needs, and each costs a task."""

from collections.abc import Iterator

from feedbook.profiling.findings import Finding
from feedbook.profiling.measurements import Run
from feedbook.profiling.overhead import overhead_s, partitioned
from feedbook.profiling.wording import duration
from feedbook.values import format_bytes

_PARTITION_BYTES = 64e6


def find(run: Run) -> Iterator[Finding]:
    for op, chain in partitioned(run):
        assert op.partitions
        cutters = [one for one in run.operators if one.steps == op.steps and one is not op]
        size = max(one.bytes for one in [op, *cutters]) / max(op.runs, 1)
        wanted = max(2 * int(run.cores), round(size / _PARTITION_BYTES))
        if op.partitions < 4 * wanted or not any(one.spans for one in chain):
            continue
        kind = op.steps[0].kind if op.steps else ""
        is_grouped = any(step.call == "map_groups" for one in chain for step in one.steps)
        call = "groupby" if is_grouped or kind == "Aggregate" else kind.lower()
        cure = f"Pass num_partitions={wanted} to {call}."
        if call == "repartition":
            cure = f"Call repartition({wanted}, keys=...), not with so many blocks."
        elif call not in ("groupby", "join"):
            cure = (
                "Before you make the dataset, set "
                f"DataContext.get_current().default_hash_shuffle_parallelism = {wanted}."
            )
        seconds = overhead_s(run, [one for one in [*cutters, *chain] if one.spans])
        yield Finding(
            "partitions",
            f"{call} cuts {format_bytes(size)} into {op.partitions:,} partitions, and each costs "
            "a task.",
            [
                f"{op.name} ran {op.tasks:,} tasks, with {duration(op.wall_s)} of work between "
                f"them. Scheduling took about {duration(seconds)}."
            ],
            cure,
            seconds * (1 - wanted / op.partitions),
            op.name,
            "overhead",
        )
