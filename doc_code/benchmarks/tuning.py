"""The tuning chapter's scripts at full size, beside Daft and DuckDB."""

import datetime
import runpy
import sys
from functools import partial
from pathlib import Path
from typing import Any

import daft
import data
import duckdb
import numpy as np
import pyarrow as pa
from harness import blocks_of, connect, measure, tally

workload, scale_factor = sys.argv[1], float(sys.argv[2])
files, is_large = data.lineitem(scale_factor), scale_factor > 1
rows, total = data.order_keys(files)
script = {"few_groups": "group_by", "many_groups": "group_by"}.get(workload, workload)
example = runpy.run_path(str(Path(__file__).parents[1] / "tuning" / f"{script}.py"))
keys = {
    "few_groups": ["l_shipinstruct", "l_shipmode", "l_returnflag"],
    "many_groups": ["l_suppkey", "l_shipmode"],
}
arguments = (files, keys[workload]) if workload in keys else (files,)


def with_duckdb(query: str, **config: Any) -> Any:
    connection = duckdb.connect(config=config)
    connection.read_parquet(files).create_view("t")
    return connection.sql(query)


def as_rows(table: pa.Table) -> list[tuple[Any, ...]]:
    return sorted(zip(*(column.to_pylist() for column in table.columns), strict=True))


def daft_q1() -> pa.Table:
    frame = daft.read_parquet(files).where(daft.col("l_shipdate") <= datetime.date(1998, 9, 2))
    quantity, price, discount, tax = (
        daft.col(name).cast(daft.DataType.float64()) for name in example["MONEY"]
    )
    sums = [quantity, price, price * (1 - discount), price * (1 - discount) * (1 + tax)]
    outputs = [
        *(one.sum() for one in sums),
        quantity.mean(),
        price.mean(),
        discount.mean(),
        quantity.count(),
    ]
    named = [one.alias(f"column{index}") for index, one in enumerate(outputs)]
    return frame.groupby(*example["KEYS"]).agg(*named).to_arrow()


def daft_group_by() -> pa.Table:
    price = daft.col("l_extendedprice").cast(daft.DataType.float64())
    return daft.read_parquet(files).groupby(*keys[workload]).agg(price.mean()).to_arrow()


def in_order(blocks: Any) -> tuple[int, int, bool]:
    ends = []

    def watched() -> Any:
        for block in filter(len, blocks):
            parts = np.asarray(block["l_partkey"])
            ends.extend([parts[0], parts[-1] if (np.diff(parts) >= 0).all() else -1])
            assert block.num_columns == 16
            yield block

    return *tally(watched(), "l_orderkey"), ends == sorted(ends)


def tuned_sort() -> tuple[int, int, bool]:
    with data.scratch() as folder:
        return in_order(blocks_of(example["tuned"](files, folder)))


def duckdb_sort() -> tuple[int, int, bool]:
    with data.scratch() as folder:
        ordered = with_duckdb("from t order by l_partkey", temp_directory=folder, max_memory="12GB")
        return in_order(ordered.to_arrow_reader())


def compare(
    expected: Any, tuned: Any, consume: Any, peers: dict[str, Any], answer: Any = lambda x: x
) -> None:
    """``consume(dataset)`` takes the plain version's rows, and gives what ``tuned`` does."""

    def plain() -> Any:
        return consume(example["plain"](*arguments))

    timed = partial(measure, expected=expected, rows=rows, answer=answer)
    repeats = 1 if is_large and script == "sort" else 3
    timed("Ray, tuned", tuned, repeats=repeats)
    for name, run in peers.items():
        version = {"version": sys.modules[name.lower()].__version__}
        timed(name, run, repeats=repeats, notes=version.copy)
    timed("Ray, plain", plain, repeats=1 if is_large else 3)


daft.set_runner_native()  # It would otherwise choose Ray, which is slower on one machine.
connect(runtime_env={"py_executable": sys.executable})
if script == "sort":
    in_memory = {
        "Daft": lambda: in_order(daft.read_parquet(files).sort("l_partkey").to_arrow_iter())
    }
    compare(
        (rows, total, True),
        tuned_sort,
        lambda dataset: in_order(blocks_of(dataset)),
        ({} if is_large else in_memory) | {"DuckDB": duckdb_sort},
    )
elif script == "iteration":
    compare(
        (rows, total),
        lambda: tally(example["tuned"](files), "l_orderkey"),
        lambda dataset: tally(dataset.iter_batches(batch_size=1024), "l_orderkey"),
        {},
    )
else:
    query = example["SQL"].format(keys=", ".join(keys.get(workload, [])))
    peers = {
        "Daft": daft_q1 if script == "q1" else daft_group_by,
        "DuckDB": lambda: with_duckdb(query).to_arrow_table(),
    }
    compare(
        as_rows(peers["DuckDB"]()),
        partial(example["tuned"], *arguments),
        lambda dataset: pa.concat_tables(filter(len, blocks_of(dataset))),
        peers,
        as_rows,
    )
