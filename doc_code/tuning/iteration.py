"""NumPy batches: Polars converts each file once in a Ray task, and the loop slices."""

import glob
import subprocess
import tempfile

import numpy as np
import polars as pl
import ray


# region Set-up: write lineitem, and check the prices against the files
def write_lineitem():
    folder = tempfile.mkdtemp()
    options = ["-s0.01", "-Tlineitem", "-p4", "-q", "-o", folder]
    subprocess.run(["tpchgen-cli", "parquet", *options], check=True)
    return glob.glob(f"{folder}/lineitem/*.parquet")


def check(name, batches, files):
    prices = np.concatenate([batch["l_extendedprice"] for batch in batches])
    kind, total = type(prices[0]).__name__, float(prices.sum())
    print(f"{name}: {len(prices):,} prices as {kind}, sum {total:,.0f}")
    expected = float(pl.read_parquet(files)["l_extendedprice"].sum())
    assert abs(total - expected) < 0.01, f"{name} sums to {total}, not {expected}"


# endregion

DECIMALS = ["l_quantity", "l_extendedprice", "l_discount"]
COLUMNS = ["l_orderkey", *DECIMALS]


def plain(files):
    return ray.data.read_parquet(files).select_columns(COLUMNS)


@ray.remote
def read_as_arrays(file):
    """Polars reads a whole file, and casts its decimals to floats."""
    table = pl.read_parquet(file, columns=COLUMNS)
    table = table.with_columns(pl.col(DECIMALS).cast(float))
    return {name: table[name].to_numpy() for name in COLUMNS}


def tuned(files, batch_size=1024, ahead=4):
    """Keep a few files ahead of the loop. The last batch of each file is short."""
    reads = [read_as_arrays.remote(file) for file in files[:ahead]]
    unread = files[ahead:]
    while reads:
        arrays = ray.get(reads.pop(0))
        if unread:
            reads.append(read_as_arrays.remote(unread.pop(0)))
        for start in range(0, len(arrays["l_orderkey"]), batch_size):
            stop = start + batch_size
            yield {name: values[start:stop] for name, values in arrays.items()}


if __name__ == "__main__":
    files = write_lineitem()
    check("plain", plain(files).iter_batches(batch_size=1024), files)
    check("tuned", tuned(files, ahead=2), files)
