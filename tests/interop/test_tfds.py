"""Real TensorFlow Datasets reads what we write, and we read what it writes."""

import io
import json
import random
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import tensorflow_datasets as tfds
from PIL import Image
from shard_helpers import build, every_feature, ids

from feedbook import shards

tfds.core.utils.gcs_utils._is_gcs_disabled = True
F = tfds.features
STORED_ORDER = tfds.ReadConfig(interleave_cycle_length=1)


def read_with_tfds(path, expr):
    dataset = tfds.builder_from_directory(path).as_dataset(split=expr, read_config=STORED_ORDER)
    return [plain(row) for row in dataset]


def plain(value):
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if hasattr(value, "to_list"):
        return value.to_list()
    return np.asarray(value.numpy(), object if value.dtype == "string" else None).tolist()


def as_tfds_gives_it(value):
    """Text as bytes, and a list of dicts as a dict of lists."""
    if isinstance(value, dict):
        return {name: as_tfds_gives_it(item) for name, item in value.items()}
    if isinstance(value, list):
        return [as_tfds_gives_it(item) for item in value]
    return value.encode() if isinstance(value, str) else value


def comparable(row):
    row = as_tfds_gives_it(row)
    row["image"] = np.asarray(Image.open(io.BytesIO(row["image"]))).tolist()
    row["objects"] = {name: [one[name] for one in row["objects"]] for name in ("kind", "box")}
    return row


@tfds.core.registered.skip_registration()
def build_with_tfds(root, features, splits, num_shards=None, file_format="tfrecord", **info):
    class Demo(tfds.core.GeneratorBasedBuilder):
        VERSION = tfds.core.Version("1.0.0")
        BUILDER_CONFIGS = info.pop("configs", [])

        def _info(self):
            return tfds.core.DatasetInfo(builder=self, features=F.FeaturesDict(features), **info)

        def _split_generators(self, dl_manager):
            return {name: self._generate_examples(rows) for name, rows in splits.items()}

        def _generate_examples(self, rows):
            yield from ((row["id"], row) for row in rows)

    builder = Demo(data_dir=root, file_format=file_format)
    config = tfds.download.DownloadConfig(try_download_gcs=False, num_shards=num_shards)
    builder.download_and_prepare(download_config=config)
    return builder


def test_tfds_reads_every_feature_that_we_write(tmp_path):
    table, declared = every_feature()
    stored = build(tmp_path, table, format="tfrecord", features=declared, num_shards=3)
    ours = [comparable(row) for row in stored.read_table("train").to_pylist()]
    for row in ours:
        row["matrix"] = np.reshape(row["matrix"], (2, 3)).tolist()
    assert read_with_tfds(stored.path, "train") == ours
    info = tfds.builder_from_directory(stored.path).info
    assert info.features["label"].names == ["cat", "dog", "émeu"]
    assert info.features["objects"]["kind"].names == ["a", "b"]


def test_we_read_every_feature_that_tfds_writes(tmp_path):
    features = {
        "id": np.int64,
        "scalar": F.Scalar(np.uint64),
        "flag": np.bool_,
        "double": np.float64,
        "text": F.Text(),
        "string": np.str_,
        "label": F.ClassLabel(names=["x", "y"]),
        "image": F.Image(),
        "rows": F.Tensor(shape=(None, 2), dtype=np.int32),
        "raw": F.Tensor(shape=(2, None), dtype=np.float64, encoding="bytes"),
        "packed": F.Tensor(shape=(None, None), dtype=np.uint8, encoding="zlib"),
        "pair": F.Sequence(F.Text(), length=2),
        "ragged": F.Sequence(F.Sequence(np.int64)),
        "objects": F.Sequence({"kind": F.ClassLabel(num_classes=3), "box": F.BBoxFeature()}),
        "snake_case": {"inner_name": np.float32},
    }
    rows = [
        {
            "id": i,
            "scalar": 2**63 + i,
            "flag": i % 2 == 0,
            "double": i / 7,
            "text": "é" * i,
            "string": str(i),
            "label": "xy"[i % 2],
            "image": np.full((2, 3, 3), i, np.uint8),
            "rows": np.full((i % 3, 2), -i, np.int32),
            "raw": np.full((2, 1 + i % 3), i / 7),
            "packed": np.full((1 + i % 2, 1 + i % 3), i, np.uint8),
            "pair": ["a", str(i)],
            "ragged": [list(range(j)) for j in range(i % 4)],
            "objects": [{"kind": j, "box": F.BBox(0.0, 0.0, 0.5, 1.0)} for j in range(i % 3)],
            "snake_case": {"inner_name": i},
        }
        for i in range(30)
    ]
    builder = build_with_tfds(tmp_path, features, {"train": rows}, num_shards=2)
    stored = shards.open(builder.data_dir)
    ours = [comparable(row) for row in stored.read_table("train").to_pylist()]
    assert ours == read_with_tfds(builder.data_dir, "train")
    assert stored.class_names == {"label": ["x", "y"]}


def test_audio_video_and_translations_come_as_stored_from_new_and_old_descriptions(tmp_path):
    features = {
        "id": np.int64,
        "audio": F.Audio(sample_rate=8000),
        "stereo": F.Audio(shape=(None, 2), dtype=np.int16),
        "video": F.Video(shape=(None, 2, 2, 3)),
        "pair": F.Translation(["de", "en"]),
        "many": F.TranslationVariableLanguages(["de", "en"]),
    }
    row = {
        "id": 0,
        "audio": np.array([1, -2, 3]),
        "stereo": np.array([[1, 2], [3, 4]], np.int16),
        "video": np.full((3, 2, 2, 3), 7, np.uint8),
        "pair": {"de": "ja", "en": "yes"},
        "many": {"de": ["ja", "doch"], "en": "yes"},
    }
    builder = build_with_tfds(tmp_path, features, {"train": [row]})
    (ours,) = shards.open(builder.data_dir).read_table("train").to_pylist()
    assert (ours["audio"], ours["stereo"]) == ([1, -2, 3], [[1, 2], [3, 4]])
    assert [np.asarray(Image.open(io.BytesIO(frame))).tolist() for frame in ours["video"]] == row[
        "video"
    ].tolist()
    assert ours["pair"] == row["pair"]
    assert [tuple(one.values()) for one in ours["many"]] == [
        ("de", "doch"),
        ("de", "ja"),
        ("en", "yes"),
    ]

    def old(name, **content):
        return {"type": f"tensorflow_datasets.core.features.{name}", "content": content}

    oldest = old(
        "features_dict.FeaturesDict",
        id=old("tensor_feature.Tensor", shape=[], dtype="int64"),
        audio=old(
            "audio_feature.Audio", file_format=None, shape=[None], dtype="int64", sample_rate=1
        ),
        stereo=old("tensor_feature.Tensor", shape=[None, 2], dtype="int16"),
        video=old(
            "video_feature.Video",
            shape=[None, 2, 2, 3],
            encoding_format="png",
            ffmpeg_extra_args=[],
        ),
        pair=old("translation_feature.Translation", languages=["de", "en"]),
        many=old("translation_feature.TranslationVariableLanguages", languages=["de", "en"]),
    )
    for description in (oldest, builder.info.features.to_json()):
        F.FeatureConnector.from_json(json.loads(json.dumps(description)))
        Path(builder.data_dir, "features.json").write_text(json.dumps(description))
        assert shards.open(builder.data_dir).read_table("train").to_pylist() == [ours]


def test_a_default_config_optional_values_and_parquet_from_tfds(tmp_path):
    features = {"id": np.int64, "maybe": F.Tensor(shape=(), dtype=np.int64, optional=True)}
    rows = [{"id": i, "maybe": i if i % 2 else None} for i in range(20)]
    configs = [tfds.core.BuilderConfig(name="small")]
    options = {"configs": configs, "disable_shuffling": True, "file_format": "parquet"}
    build_with_tfds(tmp_path, features, {"train": rows}, **options)
    assert shards.open(tmp_path / "demo").read_table("train").to_pylist() == rows


@pytest.mark.parametrize("key", [int, "dir\\file {}".format])
def test_order_shards_sizes_and_slices_agree(tmp_path, key):
    sizes = {"train": 1237, "test": 110}
    splits = {name: [{"id": key(i), "n": i} for i in range(size)] for name, size in sizes.items()}
    features = {"id": np.int64 if key is int else F.Text(), "n": np.int64}
    theirs = build_with_tfds(tmp_path / "theirs", features, splits, num_shards=4)
    tables = {name: pa.Table.from_pylist(rows) for name, rows in splits.items()}
    ours = build(tmp_path / "ours", tables, format="tfrecord", num_shards=4)

    def described(path):
        found = json.loads(Path(path, "dataset_info.json").read_text())["splits"]
        return [(split["name"], split["numBytes"], split["shardLengths"]) for split in found]

    assert described(ours.path) == described(theirs.data_dir)
    assert ids(ours, "all") == ids(shards.open(theirs.data_dir), "all")
    rng, expressions = random.Random(0), ["all", "train[1shard:-1shard]", "test[-7:]+train[:3]"]
    expressions += [f"train[{rng.uniform(0, 50):.1f}%:-{rng.randint(1, 49)}%]" for _ in range(8)]
    pairs = [(expr, expr) for expr in expressions]
    parts = shards.even_splits("train[:33%]+test", ours.shard_lengths, 3)
    pairs += zip(parts, tfds.even_splits("train[:33%]+test", 3), strict=True)
    for our_expr, their_expr in pairs:
        expected = [row["n"] for row in read_with_tfds(theirs.data_dir, their_expr)]
        assert ours.read_table(our_expr)["n"].to_pylist() == expected
