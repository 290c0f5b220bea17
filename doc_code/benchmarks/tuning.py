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

import feedbook

workload, scale_factor = sys.argv[1], float(sys.argv[2])
files = data.lineitem(scale_factor)
rows, total = data.order_keys(files)
script = {"few_groups": "group_by", "many_groups": "group_by"}.get(workload, workload)
example = runpy.run_path(str(Path(__file__).parents[1] / "tuning" / f"{script}.py"))
keys = {
    "few_groups": ["l_shipinstruct", "l_shipmode", "l_returnflag"],
    "many_groups": ["l_suppkey", "l_shipmode"],
}
arguments = (files, keys[workload]) if workload in keys else (files,)


def with_duckdb(query: str) -> Any:
    connection = duckdb.connect()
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


def sort_in(tuned: Any, folder: str, files: list[str]) -> Any:
    for old in Path(folder).iterdir():
        old.unlink()
    return tuned(files, folder)


def compare(
    expected: Any, consume: Any, peers: dict[str, Any], answer: Any = lambda found: found
) -> None:
    """The plain version runs once more under the profiler, whose verdict the chapter quotes."""

    def profiled() -> dict[str, Any]:
        if scale_factor > 1:
            return {}
        dataset = example["plain"](*arguments)
        with feedbook.Profiler(dataset) as profiler:
            consume(dataset, profiler.watch)
        return {"profile": str(profiler.report)}

    def tuned() -> Any:
        result = example["tuned"](*arguments)
        return result if isinstance(result, pa.Table) else consume(result, iter, tuned=True)

    measure(
        "Ray, tuned",
        tuned,
        expected,
        rows,
        answer=answer,
        repeats=1 if scale_factor > 1 and script == "sort" else 3,
    )
    for name, run in peers.items():
        measure(
            name,
            run,
            expected,
            rows,
            answer=answer,
            notes=lambda name=name: {"version": sys.modules[name.lower()].__version__},
        )
    plain = lambda: consume(example["plain"](*arguments), iter)  # noqa: E731
    measure("Ray, plain", plain, expected, rows, answer=answer, notes=profiled, repeats=1)


daft.set_runner_native()  # It would otherwise choose Ray, which is slower on one machine.
connect(runtime_env={"py_executable": sys.executable})
if script in ("q1", "group_by"):
    query = example["SQL"].format(keys=", ".join(keys.get(workload, [])))
    peers = {
        "Daft": daft_q1 if script == "q1" else daft_group_by,
        "DuckDB": lambda: with_duckdb(query).to_arrow_table(),
    }
    expected = as_rows(peers["DuckDB"]())
    compare(
        expected,
        lambda ds, watch: pa.concat_tables(filter(len, watch(blocks_of(ds)))),
        peers,
        as_rows,
    )
elif script == "sort":
    peers = {
        "Daft": lambda: in_order(daft.read_parquet(files).sort("l_partkey").to_arrow_iter()),
        "DuckDB": lambda: in_order(with_duckdb("from t order by l_partkey").to_arrow_reader()),
    }
    with data.scratch() as folder:
        example["tuned"] = partial(sort_in, example["tuned"], folder)
        compare(
            (rows, total, True),
            lambda ds, watch, tuned=False: in_order(watch(blocks_of(ds))),
            peers if scale_factor <= 1 else {},
        )
else:

    def iterate(source: Any, watch: Any, tuned: bool = False) -> tuple[int, int]:
        return tally(source if tuned else watch(source.iter_batches(batch_size=1024)), "l_orderkey")

    compare((rows, total), iterate, {})
