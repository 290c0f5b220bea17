"""Watching, pausing and stopping the runs of a plan."""

import pkgutil
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from ray.data import DataContext
from ray.data._internal.execution.backpressure_policy import BackpressurePolicy
from ray.data._internal.execution.execution_callback import ExecutionCallback
from ray.data._internal.execution.operators.actor_pool_map_operator import ActorPoolMapOperator
from ray.data._internal.execution.operators.input_data_buffer import InputDataBuffer
from ray.data._internal.execution.operators.map_operator import MapOperator
from ray.data._internal.execution.operators.map_transformer import Step
from ray.data._internal.logical.interfaces import Rule
from ray.data._internal.logical.optimizers import get_physical_ruleset
from ray.data._internal.logical.rules import FuseOperators
from ray.data.block import Block, BlockStats


@dataclass(frozen=True)
class OperatorFacts:
    """What one operator of an execution asks for, and what it has produced."""

    name: str
    request: dict[str, float]
    uses_actors: bool
    max_tasks: int | None
    blocks: dict[str, list[BlockStats]]  # A shuffle has an entry for each of its phases.


class Execution:
    """One run of a plan."""

    def __init__(self, executor: Any) -> None:
        self._executor = executor
        self._operators = [op for op in executor._topology if not isinstance(op, InputDataBuffer)]

    def operators(self) -> list[OperatorFacts]:
        return [
            OperatorFacts(
                op.name,
                op.min_scheduling_resources().to_resource_dict(),
                isinstance(op, ActorPoolMapOperator),
                op.get_max_concurrency_limit(),
                op.get_stats(),
            )
            for op in self._operators
        ]

    def submitted_tasks(self) -> list[int]:
        """For each operator, the tasks that are running or waiting to."""
        return [0 if self._executor._shutdown else op.num_active_tasks() for op in self._operators]

    def limit_read_ahead(self, blocks: int) -> None:
        """Pause the whole plan while this many output blocks wait for the consumer."""
        last, state = self._executor._output_node
        output = state.output_queue

        class ReadAhead(BackpressurePolicy):
            def can_add_input(self, op: Any) -> bool:
                return output.num_blocks < blocks

            def max_task_output_bytes_to_read(self, op: Any) -> int | None:
                if self.can_add_input(op):
                    return None
                if op is last:
                    time.sleep(0.01)  # With output that it may not take, Ray's loop would spin.
                return 0

        self._executor._backpressure_policies.append(ReadAhead(None, None, None))

    def stop(self) -> None:
        self._executor.shutdown(force=False)


class ExecutionHook:
    """While entered, reports each execution that starts under a context or a copy of it.

    With ``meter``, each function of a map operator also counts its own work. Its totals so far are
    a dict in ``task_exec_stats.custom_op_stats`` of each block that the task gives.
    """

    def __init__(
        self, context: DataContext, on_start: Callable[[Execution], None], meter: bool = False
    ) -> None:
        self._hooks = context.custom_execution_callback_classes
        self._on_start: Callable[[Execution], None] | None = on_start
        self.meter = meter

    def __enter__(self) -> Self:
        if self.meter and _MeterFunctions not in get_physical_ruleset():
            get_physical_ruleset().add(_MeterFunctions)
        self._hooks.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._hooks.remove(self)
        self._on_start, self.meter = None, False  # Copies of the context may outlive this.

    def __call__(self) -> ExecutionCallback:
        callback, on_start = ExecutionCallback(), self._on_start
        if on_start:
            callback.before_execution_starts = lambda executor: on_start(Execution(executor))
        return callback

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # Workers receive the context too. They get Ray's idle callback, and need no feedbook.
        return pkgutil.resolve_name, (f"{ExecutionCallback.__module__}:ExecutionCallback",)


class _MeterFunctions(Rule):
    """Puts a meter on each function while it is still an operator with a name of its own."""

    @classmethod
    def dependents(cls) -> list[type[Rule]]:
        return [FuseOperators]

    def apply(self, plan: Any) -> Any:
        hooks = plan.context.custom_execution_callback_classes
        if any(isinstance(hook, ExecutionHook) and hook.meter for hook in hooks):
            for op in set(plan.dag.post_order_iter()):
                if not isinstance(op, MapOperator):
                    continue
                function = op._map_transformer.get_transform_fns()[0]
                if "steps" not in vars(function):  # Ray applies its rules again after fusing.
                    name = op.name.partition("->SplitBlocks")[0]
                    function.steps = _metered(type(function).steps, function, name)
        return plan


def _metered(original: Callable[..., list[Step]], function: Any, name: str) -> Callable[..., Any]:
    # Nested functions are pickled by value, so workers need no feedbook.
    def steps(context: Any, report: Callable[[Any], None], position: int) -> list[Step]:
        from ray.data.block import BlockAccessor

        totals = {"wall_s": 0.0, "cpu_s": 0.0, "blocks": 0, "rows": 0, "bytes": 0}
        report({"function": name, "position": position, "totals": totals})

        def timed(sign: int, action: Callable[..., Any], *arguments: Any) -> Any:
            wall, cpu = time.perf_counter(), time.process_time()
            try:
                return action(*arguments)
            finally:
                totals["wall_s"] += sign * (time.perf_counter() - wall)
                totals["cpu_s"] += sign * (time.process_time() - cpu)

        def pull(sign: int, blocks: Iterable[Block]) -> Iterator[Block]:
            source = iter(blocks)
            while (block := timed(sign, next, source, None)) is not None:
                yield block

        def apply(blocks: Iterable[Block]) -> Iterator[Block]:
            data = pull(-1, blocks)  # Time spent upstream passes inside ours, and is taken off.
            for step in original(function, context, report, position):
                data = timed(1, step.apply, data)
            for block in pull(1, data):
                accessor = BlockAccessor.for_block(block)
                totals["blocks"] += 1
                totals["rows"] += accessor.num_rows()
                totals["bytes"] += accessor.size_bytes()
                yield block

        return [Step(name, None, position, apply)]

    return steps
