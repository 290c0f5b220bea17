"""A mean by group: send sums and counts between tasks, not rows."""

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

SQL = "select {keys}, avg(l_extendedprice) from t group by all order by all"


def plain(files, keys):
    rows = ray.data.read_parquet(files).select_columns([*keys, "l_extendedprice"])
    rows = rows.with_column("l_extendedprice", col("l_extendedprice").cast(DataType.float64()))
    return rows.groupby(keys).mean("l_extendedprice")


@ray.remote
def partial_sums(files, keys):
    rows = duckdb.connect(config={"threads": 1}).read_parquet(files)
    sums = f"{', '.join(keys)}, sum(l_extendedprice)::double total, count(*) n"
    return rows.aggregate(sums).to_arrow_table()


def tuned(files, keys):
    tasks = min(len(files), int(ray.cluster_resources()["CPU"]))
    parts = ray.get([partial_sums.remote(files[n::tasks], keys) for n in range(tasks)])
    sums = pa.concat_tables(parts).group_by(keys).aggregate([("total", "sum"), ("n", "sum")])
    return sums.select(keys).append_column("mean", pc.divide(sums["total_sum"], sums["n_sum"]))


if __name__ == "__main__":
    folder = tempfile.mkdtemp()
    generate = ["tpchgen-cli", "parquet", "-s0.01", "-Tlineitem", "-p4", "-q", "-o", folder]
    subprocess.run(generate, check=True)
    files, keys = glob.glob(f"{folder}/lineitem/*.parquet"), ["l_suppkey"]
    duckdb.read_parquet(files).create_view("t")
    expected = duckdb.sql(SQL.format(keys="l_suppkey")).fetchall()
    results = {"plain": plain(files, keys).take_all(), "tuned": tuned(files, keys).to_pylist()}
    for name, rows in results.items():
        found = sorted(tuple(row.values()) for row in rows)
        print(f"{name}: {len(found)} groups, same as DuckDB: {np.allclose(found, expected)}")
