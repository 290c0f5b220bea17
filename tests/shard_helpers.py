"""Small datasets for the tests of shards and of the loader."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pyarrow as pa

from feedbook import shards

DATA = Path(__file__).parent / "shards" / "data"
FORMATS = ["parquet", "tfrecord"]


def vectors(name):
    return json.loads((DATA / f"{name}.json").read_text())


def rows(count):
    ids = np.arange(count)
    vector = pa.FixedSizeListArray.from_arrays(np.repeat(ids, 3).astype(np.float32), 3)
    return pa.table({"id": ids, "text": [f"row {i}" for i in ids], "vector": vector})


def build(root, data, **options):
    splits = data if isinstance(data, dict) else {"train": data}
    return shards.build(splits, root, **{"name": "demo", "version": "1.0.0", "key": "id"} | options)


def hash_order(keys, split="train"):
    return sorted(keys, key=lambda key: hashlib.md5(f"{split}{key}".encode()).digest())


def shard_files(stored):
    return sorted(Path(stored.path).glob("*-of-*"))


def ids(stored, expr="train"):
    return stored.read_table(expr)["id"].to_pylist()


def every_feature(count=40):
    """A table with one column of each kind that TFRecord holds, and its declared features."""
    import io

    from PIL import Image

    rng = np.random.default_rng(0)

    def png(i):
        file = io.BytesIO()
        Image.fromarray(np.full((2 + i % 3, 4, 3), i, np.uint8)).save(file, "png")
        return file.getvalue()

    n = range(count)
    table = pa.table(
        {
            "id": n,
            "big": [(-1) ** i * (2**63 - 1 - i) for i in n],
            "unsigned": pa.array([2**64 - 1 - i for i in n], pa.uint64()),
            "small": pa.array(n, pa.int8()),
            "flag": [i % 2 == 0 for i in n],
            "half": rng.random(count).astype(np.float16),
            "single": rng.random(count, np.float32),
            "double": rng.random(count),
            "doubles": [list(rng.random(i % 3)) for i in n],
            "text": ["é" * i * 9 for i in n],
            "raw": [rng.bytes(i) for i in n],
            "words": [["a", "", "ccc"][: i % 4] for i in n],
            "matrix": pa.FixedShapeTensorArray.from_numpy_ndarray(rng.random((count, 2, 3), "f4")),
            "pair": pa.array([[i / 3, i] for i in n], pa.list_(pa.float64(), 2)),
            "tokens": [list(range(i % 5)) for i in n],
            "ragged": [[list(range(j)) for j in range(i % 4)] for i in n],
            "deep": [[[[j] * k for k in range(j)] for j in range(i % 4)] for i in n],
            "meta": [{"user_id": i, "inner": {"name": str(i)}} for i in n],
            "objects": pa.array(
                [[{"kind": j, "box": [j, 1, 2, 3]} for j in range(i % 3)] for i in n],
                pa.list_(pa.struct({"kind": pa.int64(), "box": pa.list_(pa.float32(), 4)})),
            ),
            "label": [i % 4 - 1 for i in n],
            "image": [png(i) for i in n],
        }
    )
    declared = {
        "label": shards.ClassLabel(["cat", "dog", "émeu"]),
        "objects/kind": shards.ClassLabel(["a", "b"]),
        "image": shards.Image("png"),
    }
    return table, declared
