"""Building and reading TFRecord shards, beside TFDS, tf.data and Ray's own reader."""

import itertools
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import data
import numpy as np
import psutil
import pyarrow as pa
import ray
import tensorflow as tf
import tensorflow_datasets as tfds
from harness import blocks_of, connect, measure, scaled, tally, tally_of_range
from ray.data.expressions import col

from feedbook import shards

tfds.core.utils.gcs_utils._is_gcs_disabled = True
kind, rows, with_slow_peers = sys.argv[1], scaled(int(sys.argv[2])), "--all-peers" in sys.argv
is_images = kind == "pictures"
files = data.parquet_of(getattr(data, kind), rows, 64 if is_images else 2048)
expected, versions = tally_of_range(rows), (f"1.0.{number}" for number in itertools.count())
integer, text = tf.io.FixedLenFeature([], tf.int64), tf.io.FixedLenFeature([], tf.string)
if is_images:
    declared, parsed = {"image": shards.Image("jpeg")}, {"image": text}
    features = {"image": tfds.features.Image(encoding_format="jpeg")}
else:
    declared, parsed = {}, {"text": text, "vector": tf.io.FixedLenFeature([16], tf.float32)}
    features = {
        "text": tfds.features.Text(),
        "vector": tfds.features.Tensor(shape=(16,), dtype=tf.float32),
    }


class Peer(tfds.core.GeneratorBasedBuilder):
    VERSION = tfds.core.Version("1.0.0")

    def _info(self) -> Any:
        row = tfds.features.FeaturesDict({"id": tf.int64, "label": tf.int64, **features})
        return tfds.core.DatasetInfo(builder=self, features=row)

    def _split_generators(self, dl_manager: Any) -> Any:
        return {"train": self._generate_examples()}

    def _generate_examples(self) -> Any:
        for file in files:
            yield from ((row["id"], row) for row in data.pq.read_table(file).to_pylist())


def build(dataset: ray.data.Dataset) -> shards.Stored:
    options = {"name": "ours", "version": next(versions), "key": "id", "format": "tfrecord"}
    return shards.build({"train": dataset}, root, features=declared, **options)


def build_with_tfds() -> shards.Stored:
    builder = Peer(data_dir=root)
    builder.download_and_prepare(
        download_config=tfds.download.DownloadConfig(try_download_gcs=False)
    )
    return shards.open(builder.data_dir)


def paths_of(stored: shards.Stored) -> list[str]:
    return [f"{stored.path}/{shard.file}" for shard in stored.manifest.splits["train"].shards]


def contents(stored: shards.Stored) -> tuple[int, int]:
    parts = shards.even_splits("train", stored.shard_lengths, 10)
    return tally(stored.read_table(part, ["id"]) for part in parts)


def read_with_tf_data() -> tuple[int, int]:
    spec = parsed | {"id": integer, "label": integer}
    batches = tf.data.TFRecordDataset(paths, buffer_size=2**23).batch(128 if is_images else 4096)
    parsing = batches.map(lambda batch: tf.io.parse_example(batch, spec), tf.data.AUTOTUNE)
    return tally(parsing.prefetch(2))


def through_ray_alone() -> tuple[int, int]:
    """As many bytes as `read` gives, in as many blocks, but with nothing to read or decode."""
    size, blocks = ours.manifest.splits["train"].bytes // rows, 4

    def block(batch: Any) -> Any:
        ids = np.array_split(np.arange(rows), blocks)[batch["id"][0]]
        buffers = [None, pa.allocate_buffer(size * len(ids))]
        return pa.table(
            {"id": ids, "image": pa.Array.from_buffers(pa.binary(size), len(ids), buffers)}
        )

    return tally(
        blocks_of(
            ray.data.range(blocks, override_num_blocks=blocks).map_batches(block, batch_size=None)
        )
    )


def driver_growth() -> dict[str, int]:
    return {"driver_growth_mb": round(max(growths) / 1e6)}


def private_memory() -> int:
    memory = psutil.Process().memory_info()
    return memory.rss - memory.shared


def watched_build() -> shards.Stored:
    before = private_memory()
    with ThreadPoolExecutor(1) as thread:
        building = thread.submit(build, source)
        while wait([building], timeout=0.05).not_done:
            growths.append(private_memory() - before)
    return building.result()


connect(runtime_env={"py_executable": sys.executable})  # Ray's reader needs TensorFlow there.
source = ray.data.read_parquet(files).materialize()
growths = [0]
with data.scratch() as root:
    for _ in range(2):  # The workers import feedbook.
        build(source.limit(min(rows, 300_000)))
    measure("build: feedbook", watched_build, expected, rows, answer=contents, notes=driver_growth)
    if with_slow_peers:
        peer = {"tfds": tfds.__version__}
        measure("build: TFDS", build_with_tfds, expected, rows, 1, contents, lambda: peer)
    ours = shards.open(f"{root}/ours")
    paths = paths_of(ours)
    measure("read: feedbook read_table", lambda: tally([ours.read_table("train")]), expected, rows)
    measure("read: feedbook read", lambda: tally(blocks_of(ours.read("train"))), expected, rows)
    measure(
        "read: tf.data",
        read_with_tf_data,
        expected,
        rows,
        notes=lambda: {"tensorflow": tf.__version__},
    )
    if is_images:
        measure("read: Ray alone, from memory", through_ray_alone, expected, rows)
    if with_slow_peers:
        ray.data.range(8, override_num_blocks=8).map(
            lambda row: __import__("tensorflow") and row
        ).take_all()
        few = min(rows, 40_000)  # At its rate, all of the records would take minutes.
        small = paths_of(build(source.filter(expr=col("id") < few)))
        measure(
            "read: Ray read_tfrecords",
            lambda: tally(blocks_of(ray.data.read_tfrecords(small))),
            tally_of_range(few),
            few,
            repeats=1,
        )
