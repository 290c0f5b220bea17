"""The file that lists a version's schema, shards and checksums."""

import base64
import json
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from feedbook.formats.errors import ShardError, blaming
from feedbook.formats.facts import Shard
from feedbook.formats.finding import MANIFEST
from feedbook.storage import Folder

FORMAT_VERSION = 1
_VERSION_WITH_GROUPS_APART = 2
MAX_LISTED_NUMBERS = 5_000_000  # For one split's groups: about 100 MB of JSON at most.


@dataclass(frozen=True)
class Split:
    bytes: int  # Of the values, or of the serialized examples.
    shards: list[Shard]
    groups_apart: bool = False  # Whether each shard's groups are listed in a file of their own.

    @property
    def lengths(self) -> list[int]:
        return [shard.rows for shard in self.shards]


@dataclass(frozen=True)
class Manifest:
    name: str
    version: str
    format: str
    key: str | None
    shuffle: bool
    schema: pa.Schema
    features: dict[str, Any] | None  # TFDS's description, where rows are serialized examples.
    class_names: dict[str, list[str]]
    splits: dict[str, Split]

    def write(self, folder: Folder) -> None:
        fields = {"format_version": FORMAT_VERSION, **vars(self)}
        fields["splits"] = {
            name: {"bytes": split.bytes, "shards": list(map(vars, split.shards))}
            for name, split in self.splits.items()
        }
        if apart := [name for name, split in self.splits.items() if split.groups_apart]:
            fields |= {"format_version": _VERSION_WITH_GROUPS_APART, "groups_apart": apart}
        fields["schema"] = base64.b64encode(self.schema.serialize()).decode()
        folder.write(MANIFEST, json.dumps(fields, separators=(",", ":")).encode())

    @classmethod
    def read(cls, folder: Folder) -> "Manifest":
        with blaming(folder.shown(MANIFEST)):
            fields = read_json(folder, MANIFEST)
            found, apart = fields.pop("format_version"), fields.pop("groups_apart", [])
            if found != (_VERSION_WITH_GROUPS_APART if apart else FORMAT_VERSION):
                raise ShardError(f"its format version is {found}. Upgrade feedbook to read it.")
            fields["schema"] = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(fields["schema"])))
            fields["splits"] = {
                name: Split(
                    split["bytes"],
                    [Shard(**shard) for shard in split["shards"]],
                    name in apart,
                )
                for name, split in fields["splits"].items()
            }
            return cls(**fields)


def lists_groups_apart(groups: int, columns: int) -> bool:
    """A group has its rows, its first position and a checksum for each column."""
    return groups * (2 + columns) > MAX_LISTED_NUMBERS


def store_groups_apart(folder: Folder, shard: Shard) -> Shard:
    """Write a shard's description beside it, and return the outline that the manifest keeps."""
    folder.write(_groups_file(shard), json.dumps(vars(shard), separators=(",", ":")).encode())
    return _outline(shard)


def read_groups(folder: Folder, outline: Shard) -> Shard:
    with blaming(folder.shown(_groups_file(outline))):
        shard = Shard(**read_json(folder, _groups_file(outline)))
        if _outline(shard) != outline:
            raise ShardError("it describes another shard than the manifest does.")
        return shard


def _outline(shard: Shard) -> Shard:
    firsts = shard.group_firsts[:1]
    return Shard(shard.file, shard.rows, shard.bytes, shard.crc32c, [shard.rows], [], firsts)


def _groups_file(shard: Shard) -> str:
    return f"_{shard.file}.json"


def read_json(folder: Folder, name: str) -> Any:
    return json.loads(folder.read(name).to_pybytes())
