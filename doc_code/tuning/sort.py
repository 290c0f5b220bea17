"""Sort 16 columns: cut each file into key ranges on disk, then sort each range."""

import glob
import subprocess
import tempfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import ray


# region Set-up: write lineitem, and check the order of a result
def write_lineitem():
    folder = tempfile.mkdtemp()
    options = ["-s0.01", "-Tlineitem", "-p4", "-q", "-o", folder]
    subprocess.run(["tpchgen-cli", "parquet", *options], check=True)
    files = glob.glob(f"{folder}/lineitem/*.parquet")
    for file in files:  # Arrow cannot reorder the string views that tpchgen-cli writes.
        pq.write_table(pq.read_table(file), file, store_schema=False)
    return files


def check(name, dataset):
    blocks = dataset.iter_batches(batch_format="pyarrow", batch_size=None)
    keys = np.concatenate([block[KEY] for block in blocks])
    wrong = (np.diff(keys) < 0).sum()
    print(f"{name}: {len(keys):,} rows, {wrong} out of order")
    assert wrong == 0, f"{name} has {wrong} keys that are below the one before"


# endregion

KEY = "l_partkey"


def plain(files):
    return ray.data.read_parquet(files).sort(KEY)


@ray.remote
def cut(file, edges, target):
    """Rewrite one file as an Arrow file with one piece for each range of keys."""
    table = pq.ParquetFile(file).read(use_threads=False)
    (rows,) = table.combine_chunks().to_batches()
    ranges = np.searchsorted(edges, rows[KEY].to_numpy()).astype(np.uint16)
    order = np.argsort(ranges, kind="stable")
    ends = np.bincount(ranges, minlength=len(edges)).cumsum()
    with pa.ipc.new_file(target, rows.schema) as writer:
        for piece in np.split(order, ends[: len(edges)]):
            writer.write_batch(rows.take(piece))
    return target


def tuned(files, scratch):
    """``scratch`` is a folder that every node can reach."""
    # 1. Choose ranges with about the same number of rows, from every 100th key.
    count = 4 * len(files)
    keys = (pq.read_table(file, columns=[KEY])[KEY].to_numpy() for file in files)
    sample = np.concatenate([column[::100] for column in keys])
    edges = np.quantile(sample, np.linspace(0, 1, count + 1)[1:-1])

    # 2. Cut each file in a task of its own.
    cuts = [cut.remote(f, edges, f"{scratch}/{n}.arrow") for n, f in enumerate(files)]
    runs = ray.get(cuts)

    # 3. For each range, collect its piece of every file and sort those rows.
    def merge(batch):
        for index in batch["id"]:
            readers = (pa.ipc.open_file(pa.memory_map(run)) for run in runs)
            rows = pa.concat_batches([reader.get_batch(index) for reader in readers])
            yield pa.table(rows.take(np.argsort(rows[KEY].to_numpy())))

    ranges = ray.data.range(count, override_num_blocks=count)
    ranges.context.execution_options.preserve_order = True
    return ranges.map_batches(merge, batch_size=None)


if __name__ == "__main__":
    files = write_lineitem()
    check("plain", plain(files))
    check("tuned", tuned(files, tempfile.mkdtemp()))
