"""Watching, pausing and stopping the runs of a plan."""

import pkgutil
import time
from collections.abc import Callable
from typing import Any, Self

from ray.data import DataContext

from feedbook.ray_private.support import needed_by

_FEATURE = "feedbook.Pipeline"
_CALLBACKS = "ray.data._internal.execution.execution_callback"


class Execution:
    """One run of a plan."""

    def __init__(self, executor: Any) -> None:
        self._executor = executor

    @needed_by(_FEATURE)
    def limit_read_ahead(self, blocks: int) -> None:
        """Pause the whole plan while this many output blocks wait for the consumer."""
        from ray.data._internal.execution.backpressure_policy import BackpressurePolicy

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

    Newer releases of Ray call it to make a callback, and older ones take it for the callback.
    """

    @needed_by(_FEATURE)
    def __init__(self, context: DataContext, on_start: Callable[[Execution], None]) -> None:
        self._on_start: Callable[[Execution], None] | None = on_start
        self._idle = pkgutil.resolve_name(f"{_CALLBACKS}:ExecutionCallback")()
        self._takes_classes = hasattr(context, "custom_execution_callback_classes")
        if self._takes_classes:
            self._hooks = context.custom_execution_callback_classes
        else:
            callbacks = pkgutil.resolve_name(_CALLBACKS)
            self._hooks = list(callbacks.get_execution_callbacks(context))
            context.set_config(callbacks.EXECUTION_CALLBACKS_CONFIG_KEY, self._hooks)

    def __enter__(self) -> Self:
        self._hooks.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._hooks.remove(self)
        self._on_start = None  # Copies of the context may outlive this.

    def __call__(self) -> Self:
        return self

    def before_execution_starts(self, executor: Any) -> None:
        if self._on_start:
            self._on_start(Execution(executor))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._idle, name)  # Whatever else Ray calls on a callback.

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # Workers receive the context too. They get Ray's idle callback, and need no feedbook.
        if self._takes_classes:
            return pkgutil.resolve_name, (f"{_CALLBACKS}:ExecutionCallback",)
        return type(self._idle), ()
