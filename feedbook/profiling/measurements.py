"""What a profiled run measured. Times are seconds since the run began."""

from dataclasses import dataclass, field
from itertools import accumulate

Span = tuple[float, float]


@dataclass
class Work:
    """The totals of an operator, or of one function in it. Blocks, rows and bytes are outputs."""

    name: str
    tasks: int = 0
    blocks: int = 0
    rows: int = 0
    bytes: int = 0
    wall_s: float = 0.0
    cpu_s: float = 0.0
    longest_task_s: float = 0.0

    @property
    def skew(self) -> float:
        """The longest task's time divided by the mean."""
        return self.longest_task_s * self.tasks / self.wall_s if self.wall_s else 1.0

    def add_task(self, wall_s: float, cpu_s: float, blocks: int, rows: int, bytes: int) -> None:
        self.tasks += 1
        self.blocks += blocks
        self.rows += rows
        self.bytes += bytes
        self.wall_s += wall_s
        self.cpu_s += cpu_s
        self.longest_task_s = max(self.longest_task_s, wall_s)


@dataclass
class Operator(Work):
    functions: list[Work] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)  # One for each task.
    request: dict[str, float] = field(default_factory=dict)
    uses_actors: bool = False
    max_tasks: int | None = None

    @property
    def most_at_once(self) -> int:
        changes = sorted(e for start, end in self.spans for e in ((start, 1), (end, -1)))
        return max(accumulate(change for _, change in changes), default=0)


@dataclass
class Consumer:
    batches: int = 0
    wait_s: float = 0.0
    step_s: float = 0.0


@dataclass(frozen=True)
class Sample:
    time_s: float
    store_bytes: float
    free: dict[str, float]
    busy_operators: frozenset[str]  # Those with tasks that are running or waiting to.


@dataclass
class Run:
    wall_s: float
    operators: list[Operator]
    consumer: Consumer
    samples: list[Sample]
    resources: dict[str, float]  # The cluster's.
    limits: dict[str, float]  # The dataset's own `resource_limits`.
    spilled_bytes: int

    @property
    def startup_s(self) -> float:
        """The time before the first task began."""
        return min((start for op in self.operators for start, _ in op.spans), default=0.0)

    @property
    def peak_store_bytes(self) -> float:
        return max((sample.store_bytes for sample in self.samples), default=0)
