"""A mean by group: DuckDB sums inside Ray tasks, which send back sums, not rows."""

# Needs Ray 2.55, for `cast` in expressions.

import glob
import subprocess
import tempfile

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import ray
from ray.data.datatype import DataType
from ray.data.expressions import col

# region Set-up: write lineitem, and check an answer against DuckDB on its own
SQL = "select {keys}, avg(l_extendedprice) from t group by all order by all"


def write_lineitem():
    folder = tempfile.mkdtemp()
    options = ["-s0.01", "-Tlineitem", "-p4", "-q", "-o", folder]
    subprocess.run(["tpchgen-cli", "parquet", *options], check=True)
    return glob.glob(f"{folder}/lineitem/*.parquet")


def check(name, rows, files):
    duckdb.read_parquet(files).create_view("t")
    expected = duckdb.sql(SQL.format(keys="l_suppkey")).fetchall()
    found = sorted(tuple(row.values()) for row in rows)
    error = np.abs(np.divide(found, expected) - 1).max()
    print(f"{name}: {len(found)} groups, largest relative error {error:.0e}")
    assert error < 1e-9, f"{name} gave {found}, and DuckDB {expected}"


# endregion


def plain(files, keys):
    rows = ray.data.read_parquet(files).select_columns([*keys, "l_extendedprice"])
    price = col("l_extendedprice").cast(DataType.float64())
    rows = rows.with_column("l_extendedprice", price)
    return rows.groupby(keys).mean("l_extendedprice")


@ray.remote
def partial_sums(files, keys):
    """DuckDB reads and sums. Only one row for each group leaves the task."""
    rows = duckdb.connect(config={"threads": 1}).read_parquet(files)
    sums = f"{', '.join(keys)}, sum(l_extendedprice)::double total, count(*) n"
    return rows.aggregate(sums).to_arrow_table()


def tuned(files, keys):
    tasks = min(len(files), int(ray.cluster_resources()["CPU"]))
    parts = ray.get([partial_sums.remote(files[n::tasks], keys) for n in range(tasks)])
    # pyarrow adds up the tasks' sums and counts, here in the driver.
    groups = pa.concat_tables(parts).group_by(keys)
    sums = groups.aggregate([("total", "sum"), ("n", "sum")])
    means = pc.divide(sums["total_sum"], sums["n_sum"])
    return sums.select(keys).append_column("mean", means)


if __name__ == "__main__":
    context = ray.data.DataContext.get_current()
    print("partitions by default:", context.default_hash_shuffle_parallelism)
    files = write_lineitem()
    check("plain", plain(files, ["l_suppkey"]).take_all(), files)
    check("tuned", tuned(files, ["l_suppkey"]).to_pylist(), files)
