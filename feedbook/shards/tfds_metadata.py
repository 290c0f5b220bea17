"""Reads and writes the files in which TFDS describes a dataset."""

import json
from collections.abc import Collection
from typing import Any

from feedbook.formats.errors import ShardError, blaming
from feedbook.formats.tfrecord import features
from feedbook.formats.tfrecord.decode import decoded_schema
from feedbook.formats.tfrecord.spellings import as_stored, camel_case
from feedbook.shards import layout
from feedbook.shards.manifest import Manifest, Shard, Split, read_json
from feedbook.storage import Folder

INFO, FEATURES = "dataset_info.json", "features.json"
_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"


def write_metadata(folder: Folder, manifest: Manifest) -> None:
    splits = [
        {"name": name, "numBytes": str(split.bytes), "shardLengths": list(map(str, split.lengths))}
        for name, split in manifest.splits.items()
    ]
    info: dict[str, Any] = {"name": manifest.name, "version": manifest.version}
    info |= {"fileFormat": "tfrecord", "splits": splits}
    if not manifest.shuffle:
        info["disableShuffling"] = True
    folder.write(INFO, json.dumps(info, indent=2).encode())
    folder.write(FEATURES, json.dumps(manifest.features, indent=2).encode())
    for path, names in manifest.class_names.items():
        folder.write(_labels_file(path), "".join(f"{name}\n" for name in names).encode())


def read_metadata(folder: Folder, present: set[str]) -> Manifest:
    """Describe a folder that TFDS wrote."""
    with blaming(folder.shown(INFO)):
        info = camel_case(read_json(folder, INFO))
        file_format = info.get("fileFormat") or "tfrecord"
        if file_format not in ("tfrecord", "parquet"):
            raise ShardError(f"feedbook cannot read the file format {file_format!r}.")
        splits = {
            split["name"]: _split(camel_case(split), info["name"], file_format)
            for split in info["splits"]
        }
    with blaming(folder.shown(FEATURES)):
        node = as_stored(info.get("features") or read_json(folder, FEATURES))
        labels = [path for path, kind in features.leaves(node) if kind == "classLabel"]
        schema = decoded_schema(node["featuresDict"]["features"])
    return Manifest(
        name=info["name"],
        version=info.get("version", ""),
        format="tfrecord" if file_format == "tfrecord" else "tfds-parquet",
        key=None,
        shuffle=not info.get("disableShuffling"),
        schema=schema,
        features=node,
        class_names={p: _names(folder, p) for p in labels if _labels_file(p) in present},
        splits=splits,
    )


def _split(split: dict[str, Any], name: str, file_format: str) -> Split:
    lengths = [int(length) for length in split.get("shardLengths", [])]
    shards = []
    for index, rows in enumerate(lengths):
        numbers = layout.x_of_y(index, len(lengths))
        parts = {"DATASET": name, "SPLIT": split["name"], "FILEFORMAT": file_format}
        parts["SHARD_X_OF_Y"] = numbers
        parts["SHARD_INDEX"], parts["NUM_SHARDS"] = numbers.split("-of-")
        file = split.get("filepathTemplate") or _TEMPLATE
        for variable, value in parts.items():
            file = file.replace(f"{{{variable}}}", value)
        shards.append(Shard(file, rows))
    return Split(int(split.get("numBytes", 0)), shards)


def _labels_file(path: str) -> str:
    return f"{path.replace('/', '-')}.labels.txt"


def _names(folder: Folder, path: str) -> list[str]:
    with blaming(folder.shown(_labels_file(path))):
        lines = folder.read(_labels_file(path)).to_pybytes().decode("utf-8-sig").split("\n")
    return [line.strip() for line in lines if line.strip()]


def is_from_tfds(folder: Folder, names: Collection[str]) -> bool:
    """Hugging Face and others also call a file ``dataset_info.json``."""
    if INFO not in names:
        return False
    if FEATURES in names or any(".tfrecord" in name for name in names):
        return True
    try:
        info = read_json(folder, INFO)
    except ValueError:
        return False
    return isinstance(info, dict) and "name" in info and isinstance(info.get("splits"), list)
