"""The file that lists a version's schema, shards and checksums."""

import base64
import json
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa

from feedbook.formats.errors import ShardError, blaming
from feedbook.formats.facts import Shard
from feedbook.formats.finding import MANIFEST
from feedbook.storage import Folder

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Split:
    bytes: int  # Of the values, or of the serialized examples.
    shards: list[Shard]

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
        fields = {"format_version": FORMAT_VERSION, **asdict(self)}
        fields["schema"] = base64.b64encode(self.schema.serialize()).decode()
        folder.write(MANIFEST, json.dumps(fields, separators=(",", ":")).encode())

    @classmethod
    def read(cls, folder: Folder) -> "Manifest":
        with blaming(folder.shown(MANIFEST)):
            fields = read_json(folder, MANIFEST)
            if (found := fields.pop("format_version")) != FORMAT_VERSION:
                raise ShardError(f"its format version is {found}. Upgrade feedbook to read it.")
            fields["schema"] = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(fields["schema"])))
            fields["splits"] = {
                name: Split(split["bytes"], [Shard(**shard) for shard in split["shards"]])
                for name, split in fields["splits"].items()
            }
            return cls(**fields)


def read_json(folder: Folder, name: str) -> Any:
    return json.loads(folder.read(name).to_pybytes())
