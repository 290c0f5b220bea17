"""A setting does nothing if it is on the wrong object, or comes after the dataset."""

import ray

context = ray.data.DataContext.get_current()

context.preserve_order = True
early = ray.data.range(10)
print("set on the context itself:", early.context.execution_options.preserve_order)

context.execution_options.preserve_order = True
print("set after the dataset:", early.context.execution_options.preserve_order)

late = ray.data.range(10, override_num_blocks=10)
print("set before the dataset:", late.context.execution_options.preserve_order)
print([row["id"] for row in late.take_all()])
