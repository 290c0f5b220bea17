"""TPC-H Q1: reduce the files to a few rows with DuckDB, inside Ray tasks."""

# Needs Ray 2.55, for `cast` in expressions.

import datetime
import glob
import subprocess
import tempfile

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import ray
from ray.data.aggregate import Count, Mean, Sum
from ray.data.datatype import DataType
from ray.data.expressions import col

# region Set-up: write lineitem, and check an answer against DuckDB on its own
SQL = """
    select l_returnflag, l_linestatus,
        sum(l_quantity)::double, sum(l_extendedprice)::double,
        sum(l_extendedprice * (1 - l_discount))::double,
        sum(l_extendedprice * (1 - l_discount) * (1 + l_tax))::double,
        avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
    from t where l_shipdate <= '1998-09-02' group by all order by all"""


def write_lineitem():
    folder = tempfile.mkdtemp()
    options = ["-s0.01", "-Tlineitem", "-p4", "-q", "-o", folder]
    subprocess.run(["tpchgen-cli", "parquet", *options], check=True)
    files = glob.glob(f"{folder}/lineitem/*.parquet")
    for file in files:  # Arrow cannot filter the string views that tpchgen-cli writes.
        pq.write_table(pq.read_table(file), file, store_schema=False)
    return files


def check(name, rows, files):
    duckdb.read_parquet(files).create_view("t")
    expected = [row[2:] for row in duckdb.sql(SQL).fetchall()]
    found = [row[2:] for row in sorted(tuple(row.values()) for row in rows)]
    error = np.abs(np.divide(found, expected) - 1).max()
    print(f"{name}: {len(found)} groups, largest relative error {error:.0e}")
    assert error < 1e-9, f"{name} gave {found}, and DuckDB {expected}"


# endregion

KEYS = ["l_returnflag", "l_linestatus"]
MONEY = ["l_quantity", "l_extendedprice", "l_discount", "l_tax"]
LAST_DAY = datetime.date(1998, 9, 2)


def plain(files):
    rows = ray.data.read_parquet(files).filter(expr=col("l_shipdate") <= LAST_DAY)
    rows = rows.select_columns(KEYS + MONEY)
    for name in MONEY:
        rows = rows.with_column(name, col(name).cast(DataType.float64()))
    rows = rows.with_column("net", col("l_extendedprice") * (1 - col("l_discount")))
    rows = rows.with_column("charge", col("net") * (1 + col("l_tax")))
    sums = map(Sum, ["l_quantity", "l_extendedprice", "net", "charge"])
    means = map(Mean, ["l_quantity", "l_extendedprice", "l_discount"])
    return rows.groupby(KEYS).aggregate(*sums, *means, Count())


@ray.remote
def partial_sums(files):
    """DuckDB reads, filters and sums. Only one row for each group leaves the task."""
    query = """
        select l_returnflag, l_linestatus,
            sum(l_quantity) quantity, sum(l_extendedprice) price,
            sum(l_extendedprice * (1 - l_discount)) net,
            sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) charge,
            sum(l_discount) discount, count(*) n
        from read_parquet(?) where l_shipdate <= ? group by all"""
    database = duckdb.connect(config={"threads": 1})  # A task has one CPU.
    return database.sql(query, params=[files, LAST_DAY]).to_arrow_table()


def tuned(files):
    tasks = min(len(files), int(ray.cluster_resources()["CPU"]))
    parts = ray.get([partial_sums.remote(files[n::tasks]) for n in range(tasks)])
    # Polars adds up the tasks' few rows, here in the driver.
    sums = pl.from_arrow(pa.concat_tables(parts)).group_by(KEYS).sum()
    totals = pl.col("quantity", "price", "net", "charge").cast(float)
    means = pl.col("quantity", "price", "discount").cast(float) / pl.col("n")
    return sums.select(*KEYS, totals, means.name.prefix("mean_"), "n").to_arrow()


if __name__ == "__main__":
    files = write_lineitem()
    check("plain", plain(files).take_all(), files)
    check("tuned", tuned(files).to_pylist(), files)
