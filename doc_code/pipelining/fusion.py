"""Ask explain() which pairs of steps Ray fuses into one operator."""

import io
import tempfile
from contextlib import redirect_stdout

import pyarrow as pa
import pyarrow.parquet as pq
import ray

# region Set-up: eight Parquet files, and steps that do nothing
folder = tempfile.mkdtemp()
for number in range(8):
    pq.write_table(pa.table({"id": [number]}), f"{folder}/{number}.parquet")


def function(data):
    return data


class Class:
    def __call__(self, data):
        return data


# endregion


def operators(dataset):
    """Count the lines of the final plan. explain() runs none of the steps."""
    with redirect_stdout(io.StringIO()) as plan:
        dataset.explain()
    return len(plan.getvalue().split("Physical Plan (Optimized)")[1].splitlines())


steps = {
    "task": lambda data: data.map_batches(function),
    "task 32": lambda data: data.map_batches(function, batch_size=32),
    "filter": lambda data: data.filter(function),
    "actor": lambda data: data.map_batches(Class),
    "actor 32": lambda data: data.map_batches(Class, batch_size=32),
    "GPU task": lambda data: data.map_batches(function, batch_size=32, num_gpus=1),
    "GPU actor": lambda data: data.map_batches(Class, batch_size=32, num_gpus=1),
    "shuffle": lambda data: data.random_shuffle(),
}

# region Print the table: a pair is fused if it saves an operator
blocks = ray.data.from_items(list(range(8)))
firsts = {"read": ray.data.read_parquet(folder)}
firsts |= {name: step(blocks) for name, step in steps.items()}
alone = {name: operators(firsts[name]) - operators(blocks) for name in steps}


def print_row(cells):
    widths = [len(name) + 2 for name in ["first \\ next", *steps]]
    print("".join(map(str.ljust, cells, [max(width, 7) for width in widths])).rstrip())


print_row(["first \\ next", *steps])
for name, first in firsts.items():
    before = operators(first)
    added = {after: operators(step(first)) - before for after, step in steps.items()}
    print_row([name, *("fused" if added[n] < alone[n] else "-" for n in steps)])
# endregion

# region Checks
rows = firsts["task 32"].map_batches(function).take_all()
assert len(rows) == 8, f"a fused pair returned {len(rows)} rows of 8"
# endregion
