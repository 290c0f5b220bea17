"""A setting does nothing if it is on the wrong object, or comes after the dataset."""

import ray


def report(label, dataset):
    setting = dataset.context.execution_options.preserve_order
    print(f"{label}: the dataset has preserve_order {'on' if setting else 'off'}")


context = ray.data.DataContext.get_current()

context.preserve_order = True  # The wrong object.
early = ray.data.range(10)
report("set on the context itself", early)

context.execution_options.preserve_order = True  # Too late for early.
report("set after the dataset", early)

late = ray.data.range(10, override_num_blocks=10)
report("set before the dataset", late)
print("its rows:", [row["id"] for row in late.take_all()])
