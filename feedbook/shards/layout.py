"""How many shards a split gets, where they are cut and what they are called."""

import math
import re

_ROW_OVERHEAD_BYTES = 16
_GROUP_BYTES = {"parquet": 4 * 2**20, "tfrecord": 2 * 2**20}  # Opening one costs more in Parquet.
_NAME = re.compile(r"[A-Za-z]\w*", re.ASCII)
SPLIT_NAME = re.compile(r"[\w-]+", re.ASCII)
VERSION = re.compile(r"(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)", re.ASCII)


def shard_count(num_bytes: int, rows: int) -> int:
    """TFDS's choice: a power of two, or a multiple of 1024, for shards of 64 MiB to 1 GiB."""
    total = num_bytes + _ROW_OVERHEAD_BYTES * rows
    fewest, most = total >> 30, min(total >> 26, rows)
    if fewest > 1024:
        return min(math.ceil(fewest / 1024) * 1024, rows)
    return next((2**power for power in range(10, 0, -1) if fewest <= 2**power <= most), 1)


def shard_boundaries(rows: int, shards: int) -> list[int]:
    return [round(rows * index / shards) for index in range(shards + 1)]


def rows_per_group(num_bytes: int, rows: int, file_format: str = "tfrecord") -> int:
    """A small split gets smaller groups, so that a loader can mix many."""
    by_size = _GROUP_BYTES[file_format] * rows // (num_bytes + _ROW_OVERHEAD_BYTES * rows)
    return max(1, min(by_size, max(256, rows // 128)))


def shard_name(name: str, split: str, file_format: str, index: int, shards: int) -> str:
    numbers = x_of_y(index, shards)
    if file_format == "parquet":
        return f"{name}-{split}-{numbers}.parquet"
    return f"{name}-{split}.tfrecord-{numbers}"


def x_of_y(index: int, shards: int) -> str:
    width = max(5, len(str(shards)))
    return f"{index:0{width}}-of-{shards:0{width}}"


def check_names(name: str, version: str, splits: list[str]) -> None:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise ValueError(f"The name {name!r} must be a letter, then letters, digits or _.")
    if not (isinstance(version, str) and VERSION.fullmatch(version)):
        raise ValueError(f"The version {version!r} must be three numbers, as in '1.0.0'.")
    for split in splits:
        if split == "all":
            raise ValueError("No split can be called 'all', which stands for every split.")
        if not (isinstance(split, str) and SPLIT_NAME.fullmatch(split)):
            raise ValueError(f"The split name {split!r} must be letters, digits, _ or -.")
