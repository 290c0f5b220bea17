"""NumPy batches: convert each block once, to native types, and slice it."""

import glob
import subprocess
import tempfile

import numpy as np
import polars as pl
import ray

COLUMNS = ["l_orderkey", "l_quantity", "l_extendedprice", "l_discount"]


def plain(files):
    return ray.data.read_parquet(files).select_columns(COLUMNS)


@ray.remote
def read_as_arrays(file):
    table = pl.read_parquet(file, columns=COLUMNS).with_columns(pl.col(COLUMNS[1:]).cast(float))
    return {name: table[name].to_numpy() for name in COLUMNS}


def tuned(files, batch_size=1024, ahead=4):
    """The last batch of each file is short."""
    reads = [read_as_arrays.remote(file) for file in files[:ahead]]
    for number in range(len(files)):
        arrays = ray.get(reads.pop(0))
        reads += map(read_as_arrays.remote, files[number + ahead : number + ahead + 1])
        for start in range(0, len(arrays["l_orderkey"]), batch_size):
            yield {name: values[start : start + batch_size] for name, values in arrays.items()}


if __name__ == "__main__":
    folder = tempfile.mkdtemp()
    generate = ["tpchgen-cli", "parquet", "-s0.01", "-Tlineitem", "-p4", "-q", "-o", folder]
    subprocess.run(generate, check=True)
    files = glob.glob(f"{folder}/lineitem/*.parquet")
    versions = {"plain": plain(files).iter_batches(batch_size=1024), "tuned": tuned(files)}
    for name, batches in versions.items():
        prices = np.concatenate([batch["l_extendedprice"] for batch in batches])
        print(f"{name}: {len(prices)} prices as {type(prices[0]).__name__}, sum {prices.sum():.0f}")
