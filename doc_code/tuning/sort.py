"""Sort 16 columns: cut each file into key ranges on disk, then sort each range."""

import glob
import subprocess
import tempfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import ray

KEY = "l_partkey"


def plain(files):
    return ray.data.read_parquet(files).sort(KEY)


@ray.remote
def cut(file, edges, target):
    (rows,) = pq.ParquetFile(file).read(use_threads=False).combine_chunks().to_batches()
    ranges = np.searchsorted(edges, rows[KEY].to_numpy()).astype(np.uint16)
    order = np.argsort(ranges, kind="stable")
    ends = np.bincount(ranges, minlength=len(edges)).cumsum()
    with pa.ipc.new_file(target, rows.schema) as writer:
        for piece in np.split(order, ends[: len(edges)]):
            writer.write_batch(rows.take(piece))
    return target


def tuned(files, scratch):
    """``scratch`` is a folder that every node can reach."""
    count = 4 * len(files)
    sample = np.concatenate([pq.read_table(f, columns=[KEY])[KEY].to_numpy()[::100] for f in files])
    edges = np.quantile(sample, np.linspace(0, 1, count + 1)[1:-1])
    runs = ray.get([cut.remote(f, edges, f"{scratch}/{n}.arrow") for n, f in enumerate(files)])

    def merge(batch):
        for index in batch["id"]:
            pieces = [pa.ipc.open_file(pa.memory_map(run)).get_batch(index) for run in runs]
            rows = pa.concat_batches(pieces)
            yield pa.table(rows.take(np.argsort(rows[KEY].to_numpy())))

    ranges = ray.data.range(count, override_num_blocks=count)
    ranges.context.execution_options.preserve_order = True
    return ranges.map_batches(merge, batch_size=None)


if __name__ == "__main__":
    folder = tempfile.mkdtemp()
    generate = ["tpchgen-cli", "parquet", "-s0.01", "-Tlineitem", "-p4", "-q", "-o", folder]
    subprocess.run(generate, check=True)
    files = glob.glob(f"{folder}/lineitem/*.parquet")
    for file in files:  # Arrow cannot reorder the string views that tpchgen-cli writes.
        pq.write_table(pq.read_table(file), file, store_schema=False)
    for name, dataset in [("plain", plain(files)), ("tuned", tuned(files, tempfile.mkdtemp()))]:
        blocks = dataset.iter_batches(batch_format="pyarrow", batch_size=None)
        keys = np.concatenate([block[KEY] for block in blocks])
        print(f"{name}: {len(keys)} rows, in order: {(np.diff(keys) >= 0).all()}")
