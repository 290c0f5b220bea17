"""Reading and writing. The argument names the workload."""

import sys
from concurrent.futures import ThreadPoolExecutor

import data
import pyarrow as pa
import ray
from harness import blocks_of, connect, measure, scaled, tally, tally_of_range

from feedbook import shards


def read_parquet() -> None:
    files = data.lineitem(1)
    expected = data.order_keys(files)
    measure(
        "Ray Data",
        lambda: tally(blocks_of(ray.data.read_parquet(files)), "l_orderkey"),
        expected,
        expected[0],
    )


def count() -> None:
    files = data.lineitem(1)
    rows = data.order_keys(files)[0]
    measure("Ray Data", lambda: ray.data.read_parquet(files).count(), rows, rows)


def write_parquet() -> None:
    files = data.lineitem(0.1)
    expected = data.order_keys(files)

    def written(folder: str) -> tuple[int, int]:
        return tally(blocks_of(ray.data.read_parquet(folder)), "l_orderkey")

    with data.scratch() as folder:

        def run() -> str:
            ray.data.read_parquet(files).write_parquet(folder, mode="overwrite")
            return folder

        measure("Ray Data", run, expected, expected[0], answer=written)


def read_tfrecords() -> None:
    rows = scaled(1_000_000)
    with data.scratch() as root:
        table = data.records(0, rows)
        stored = shards.build(
            {"train": table}, root, name="t", version="1.0.0", key="id", format="tfrecord"
        )
        measure(
            "feedbook", lambda: tally(blocks_of(stored.read("train"))), tally_of_range(rows), rows
        )


def read_uris() -> None:
    files = data.images(scaled(2000))
    expected = len(files), sum(len(data.read_bytes(file)) for file in files)

    def fetch(batch: pa.Table) -> pa.Table:
        with ThreadPoolExecutor(8) as threads:
            return pa.table({"bytes": list(threads.map(data.read_bytes, batch["uri"].to_pylist()))})

    def run() -> tuple[int, int]:
        uris = ray.data.from_arrow(pa.table({"uri": files}), override_num_blocks=8)
        fetched = uris.map_batches(fetch, batch_size=None, batch_format="pyarrow")
        return tally({"id": pa.compute.binary_length(b["bytes"])} for b in blocks_of(fetched))

    measure("Ray Data", run, expected, len(files))


class _Pictures:
    def __init__(self, files: list[str]) -> None:
        self.files = files

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> dict:
        return {"image": data.decode(data.read_bytes(self.files[index]))}


def read_images() -> None:
    from torch.utils.data import DataLoader

    files = data.images(scaled(2000))

    def corners(batches: object) -> tuple[int, int]:
        return tally({"id": batch["image"][:, 0, 0, 0]} for batch in batches)

    expected = corners({"image": picture["image"][None]} for picture in _Pictures(files))
    folder, cpus = data.folder_of(files), int(ray.cluster_resources()["CPU"])
    measure(
        "Ray Data",
        lambda: corners(ray.data.read_images(folder).iter_batches(batch_size=64)),
        expected,
        len(files),
    )
    loader = DataLoader(_Pictures(files), batch_size=64, num_workers=cpus)
    measure("Torch DataLoader", lambda: corners(loader), expected, len(files))


connect()
globals()[sys.argv[1]]()
