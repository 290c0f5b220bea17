"""Tells from files' names which split each is in, much as Hugging Face Datasets does."""

import re
from collections.abc import Sequence

ALIASES = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "dev", "val"),
    "test": ("test", "testing", "eval", "evaluation"),
}
SPLIT_OF_WORD = {word: split for split, words in ALIASES.items() for word in words}
_SEPARATORS = re.compile(r"[-._ 0-9]+")
_SHARDED = re.compile(r"(\w+)-\d{5}-of-\d{5}")
_NAME = re.compile(r"[\w-]+")


def splits_of(names: Sequence[str]) -> list[str | None]:
    """Each file's split. None only for a file that names none, where others name ``train``."""
    paths = [[part for part in name.split("/") if "=" not in part] or [""] for name in names]
    for rule in (_by_shard_name_in_data, _by_folder, _by_file_name):
        if any(found := rule(paths)):
            break
    found = [split or _keyword(path[-1]) for split, path in zip(found, paths, strict=True)]
    rest = None if "train" in found else "train"
    return [split or rest for split in found]


def _by_shard_name_in_data(paths: list[list[str]]) -> list[str | None]:
    """``data/test_sft-00000-of-00001.parquet``, which may name any split."""
    return [_shard_name(path[-1]) if path[:-1] == ["data"] else None for path in paths]


def _by_folder(paths: list[list[str]]) -> list[str | None]:
    """``test/0000.parquet``. Beside ``train``, a folder such as ``unsupervised`` is a split too."""
    found = [next(filter(None, map(_keyword, path[:-1])), None) for path in paths]
    parents = {tuple(path[: path.index("train")]) for path in paths if "train" in path[:-1]}

    def beside_train(path: list[str]) -> str | None:
        folders = (part for depth, part in enumerate(path[:-1]) if tuple(path[:depth]) in parents)
        return next(filter(_NAME.fullmatch, folders), None)

    return [split or beside_train(path) for split, path in zip(found, paths, strict=True)]


def _by_file_name(paths: list[list[str]]) -> list[str | None]:
    """``my_test_set.parquet``. Beside such a file, any shard's name is a split."""
    found = [_keyword(path[-1]) for path in paths]
    if "train" not in found:
        return found
    sharded = [_shard_name(path[-1]) for path in paths]
    if "train" in sharded or all(sharded):
        names = [name or split for name, split in zip(sharded, found, strict=True)]
        if "train" in names or len({*names}) > len({*found}):
            return names
    return found


def _shard_name(file: str) -> str | None:
    match = _SHARDED.match(file)
    return SPLIT_OF_WORD.get(match[1], match[1]) if match else None


def _keyword(part: str) -> str | None:
    return next(filter(None, map(SPLIT_OF_WORD.get, _SEPARATORS.split(part.lower()))), None)
