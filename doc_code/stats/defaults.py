"""Print the settings that decide what stats() measures and shows."""

# Needs Ray 2.60, for `per_stage_map_timing`.

import inspect

import ray

context = ray.data.DataContext.get_current()
for name in [
    "enable_auto_log_stats",
    "verbose_stats_logs",
    "per_stage_map_timing",
    "accurate_map_phase_timing",
    "memory_usage_poll_interval_s",
]:
    print(f"context.{name} = {getattr(context, name)}")

arguments = inspect.signature(ray.data.Dataset.iter_batches).parameters
for name in ["batch_size", "prefetch_batches"]:
    print(f"iter_batches({name}={arguments[name].default})")
