"""Four queries on lineitem, each with the settings that its profiles called for."""

# Needs Ray 2.58, for `shuffle_input_batch_bytes`.

import datetime
import glob
import subprocess
import tempfile

import pyarrow.parquet as pq
import ray
from ray.data import DataContext
from ray.data.aggregate import Count, Mean, Sum
from ray.data.datatype import DataType
from ray.data.expressions import col

# region Set-up: write a small lineitem
folder = tempfile.mkdtemp()
options = ["-s0.01", "-Tlineitem", "-p4", "-q", "-o", folder]
subprocess.run(["tpchgen-cli", "parquet", *options], check=True)
files = glob.glob(f"{folder}/lineitem/*.parquet")
for file in files:  # Arrow cannot filter the string views that tpchgen-cli writes.
    pq.write_table(pq.read_table(file), file, store_schema=False)
# endregion

# Step 1: Q1
print("Step 1: Q1")


def read(files, blocks=None):
    """Only the older of Ray's two Parquet readers obeys override_num_blocks."""
    DataContext.get_current().use_datasource_v2 = blocks is None
    return ray.data.read_parquet(files, override_num_blocks=blocks)


def as_floats(rows, names):
    for name in names:
        rows = rows.with_column(name, col(name).cast(DataType.float64()))
    return rows


def q1(files, blocks=None):
    keys = ["l_returnflag", "l_linestatus"]
    money = ["l_quantity", "l_extendedprice", "l_discount", "l_tax"]
    shipped = col("l_shipdate") <= datetime.date(1998, 9, 2)
    rows = read(files, blocks).filter(expr=shipped).select_columns(keys + money)
    rows = as_floats(rows, money)
    rows = rows.with_column("net", col("l_extendedprice") * (1 - col("l_discount")))
    rows = rows.with_column("charge", col("net") * (1 + col("l_tax")))
    sums = map(Sum, ["l_quantity", "l_extendedprice", "net", "charge"])
    return rows.groupby(keys).aggregate(*sums, *map(Mean, money[:3]), Count())


print(sorted(row["count()"] for row in q1(files, blocks=8).take_all()), "rows a group")

# Step 2: Group by
print("Step 2: Group by")


def group_by(files, partitions=None, blocks=None):
    keys = ["l_suppkey", "l_shipmode"]
    rows = read(files, blocks).select_columns([*keys, "l_extendedprice"])
    rows = as_floats(rows, ["l_extendedprice"])
    return rows.groupby(keys, num_partitions=partitions).mean("l_extendedprice")


means = group_by(files, partitions=4, blocks=8).materialize()
print(f"{means.count()} groups in {means.num_blocks()} blocks")

# Step 3: NumPy batches
print("Step 3: NumPy batches")


def iteration(files, cast=False, blocks=None):
    decimals = ["l_quantity", "l_extendedprice", "l_discount"]
    rows = read(files, blocks).select_columns(["l_orderkey", *decimals])
    return as_floats(rows, decimals) if cast else rows


for cast in (False, True):
    batch = iteration(files, cast, blocks=8).take_batch(1024)
    print(f"cast={cast}: dtype {batch['l_quantity'].dtype}")

# Step 4: Sort
print("Step 4: Sort")


def sort(files, partitions=200, task_bytes=2**30):
    context = DataContext.get_current()
    context.default_hash_shuffle_parallelism = partitions
    context.shuffle_input_batch_bytes = task_bytes
    return read(files).sort("l_partkey")


ordered = sort(files, partitions=16, task_bytes=2**27).materialize()
print(f"{ordered.count():,} rows in {ordered.num_blocks()} blocks")
