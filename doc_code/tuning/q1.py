"""TPC-H Q1: reduce each file to a few rows in the task that reads it."""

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

KEYS, LAST_DAY = ["l_returnflag", "l_linestatus"], datetime.date(1998, 9, 2)
MONEY = ["l_quantity", "l_extendedprice", "l_discount", "l_tax"]
SUMS, MEANS = ["l_quantity", "l_extendedprice", "net", "charge"], MONEY[:3]
SQL = """select l_returnflag, l_linestatus, sum(l_quantity)::double, sum(l_extendedprice)::double,
    sum(l_extendedprice * (1 - l_discount))::double,
    sum(l_extendedprice * (1 - l_discount) * (1 + l_tax))::double,
    avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
    from t where l_shipdate <= '1998-09-02' group by all order by all"""


def plain(files):
    rows = ray.data.read_parquet(files).filter(expr=col("l_shipdate") <= LAST_DAY)
    rows = rows.select_columns(KEYS + MONEY)
    for name in MONEY:
        rows = rows.with_column(name, col(name).cast(DataType.float64()))
    rows = rows.with_column("net", col("l_extendedprice") * (1 - col("l_discount")))
    rows = rows.with_column("charge", col("net") * (1 + col("l_tax")))
    return rows.groupby(KEYS).aggregate(*map(Sum, SUMS), *map(Mean, MEANS), Count())


@ray.remote
def partial_sums(files):
    database = duckdb.connect(config={"threads": 1})
    return database.sql(
        """select l_returnflag, l_linestatus, sum(l_quantity) quantity, sum(l_extendedprice) price,
        sum(l_extendedprice * (1 - l_discount)) net,
        sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) charge,
        sum(l_discount) discount, count(*) n
        from read_parquet(?) where l_shipdate <= ? group by all""",
        params=[files, LAST_DAY],
    ).to_arrow_table()


def tuned(files):
    tasks = min(len(files), int(ray.cluster_resources()["CPU"]))
    parts = ray.get([partial_sums.remote(files[n::tasks]) for n in range(tasks)])
    sums = pl.from_arrow(pa.concat_tables(parts)).group_by(KEYS).sum()
    means = (pl.col("quantity", "price", "discount").cast(float) / pl.col("n")).name.prefix("mean_")
    totals = pl.col("quantity", "price", "net", "charge").cast(float)
    return sums.select(*KEYS, totals, means, "n").to_arrow()


if __name__ == "__main__":
    folder = tempfile.mkdtemp()
    generate = ["tpchgen-cli", "parquet", "-s0.01", "-Tlineitem", "-p4", "-q", "-o", folder]
    subprocess.run(generate, check=True)
    files = glob.glob(f"{folder}/lineitem/*.parquet")
    for file in files:  # Arrow cannot filter the string views that tpchgen-cli writes.
        pq.write_table(pq.read_table(file), file, store_schema=False)
    duckdb.read_parquet(files).create_view("t")
    expected = [row[2:] for row in duckdb.sql(SQL).fetchall()]
    for name, rows in [("plain", plain(files).take_all()), ("tuned", tuned(files).to_pylist())]:
        found = [row[2:] for row in sorted(tuple(row.values()) for row in rows)]
        print(f"{name}: {len(found)} groups, same as DuckDB: {np.allclose(found, expected)}")
