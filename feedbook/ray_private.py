"""Every use of a name that Ray does not publish. tests/test_ray_private.py guards each one."""

import pkgutil
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import ray
from ray._private.accelerators import get_accelerator_manager_for_resource
from ray._private.internal_api import get_memory_info_reply
from ray._private.state import state as global_state
from ray.data import DataContext, Dataset
from ray.data._internal.batcher import Batcher
from ray.data._internal.execution.backpressure_policy import BackpressurePolicy
from ray.data._internal.execution.execution_callback import ExecutionCallback
from ray.data._internal.execution.interfaces import RefBundle
from ray.data._internal.execution.operators.actor_pool_map_operator import ActorPoolMapOperator
from ray.data._internal.execution.operators.input_data_buffer import InputDataBuffer
from ray.data._internal.execution.operators.map_operator import MapOperator
from ray.data._internal.execution.operators.map_transformer import Step
from ray.data._internal.logical.interfaces import LogicalPlan, Rule
from ray.data._internal.logical.operators import InputData
from ray.data._internal.logical.optimizers import get_physical_ruleset
from ray.data._internal.logical.rules import FuseOperators
from ray.data._internal.stats import DatasetStats
from ray.data.block import Block, BlockStats
from ray.data.dataset import MaterializedDataset

# Blocks and datasets


@dataclass(frozen=True)
class StoredBlock:
    """One block in the object store."""

    ref: ray.ObjectRef
    rows: int
    bytes: int
    _bundle: RefBundle


def stream_blocks(dataset: Dataset) -> Iterator[StoredBlock]:
    """Execute a dataset and give its blocks that hold rows, without fetching them."""
    for bundle in dataset.iter_internal_ref_bundles():
        for entry, ref, about in zip(
            bundle.blocks, bundle.block_refs, bundle.metadata, strict=True
        ):
            if about.num_rows:
                alone = RefBundle([entry], owns_blocks=False, schema=bundle.schema)
                yield StoredBlock(ref, about.num_rows, about.size_bytes, alone)


def dataset_of(blocks: list[StoredBlock], context: DataContext) -> Dataset:
    """Unlike ``from_arrow_refs``, this runs no task and takes pandas blocks too."""
    plan = LogicalPlan(InputData(input_data=[block._bundle for block in blocks]), context)
    return MaterializedDataset(plan, context, DatasetStats(metadata={}, parent=None))


def with_context(dataset: Dataset, context: DataContext) -> Dataset:
    """The same plan under other settings."""
    return Dataset(LogicalPlan(dataset._logical_plan.dag, context), context, dataset._in_stats)


def estimate_size(dataset: Dataset) -> tuple[int | None, int | None]:
    """Blocks and bytes, from the last step of the plan that knows them. Nothing runs."""
    blocks = size = None
    for step in dataset._logical_plan.dag.post_order_iter():
        blocks = step.estimated_num_outputs() or blocks
        size = step.infer_metadata().size_bytes or size
    return blocks, size


def rebatch(blocks: Iterable[Block], batch_size: int | None, drop_last: bool) -> Iterator[Block]:
    """Cut and join blocks as ``Dataset.iter_batches`` does."""
    batcher = Batcher(batch_size)
    for block in blocks:
        batcher.add(block)
        while batcher.has_batch():
            yield batcher.next_batch()
    batcher.done_adding()
    if batcher.has_any() and not drop_last:
        yield batcher.next_batch()


def spilled_bytes() -> int:
    """What the whole cluster has written to its spill folders since it started."""
    return get_memory_info_reply(global_state).store_stats.spilled_bytes_total


def local_gpus() -> int:
    return get_accelerator_manager_for_resource("GPU").get_current_node_num_accelerators()


def train_datasets() -> list[str]:
    """Within a worker of Ray Train, the names of the trainer's datasets."""
    from ray.train.v2._internal.execution.context import get_train_context

    if session := _train_v1_session():
        return sorted(session.dataset_shard or ())
    return sorted(get_train_context().dataset_shard_provider._dataset_names)


def train_rank() -> tuple[int, int] | None:
    """Within a worker of Ray Train, its rank and the world size.

    The public call says 0 of 1 outside a worker of version 1, and may raise inside one.
    """
    from ray.train.v2.api.train_fn_utils import get_context

    if session := _train_v1_session():
        return session.world_rank, session.world_size
    try:
        return get_context().get_world_rank(), get_context().get_world_size()
    except RuntimeError:
        return None


def _train_v1_session() -> Any:
    from ray.train._internal.session import get_session

    session = get_session()  # A trial of Tune has one too, without a rank.
    return session if getattr(session, "world_rank", None) is not None else None


# Running executions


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
