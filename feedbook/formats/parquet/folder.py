"""A plain folder of Parquet files, which nothing describes but the files themselves."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath

import pyarrow as pa

from feedbook.formats.errors import ShardError
from feedbook.formats.facts import Shard
from feedbook.formats.parquet.file import ParquetFile
from feedbook.storage import Folder


class ParquetFolder:
    """The ``.parquet`` files at any depth, by name, but none that starts with ``.`` or ``_``."""

    def __init__(self, folder: Folder) -> None:
        self.everything: dict[str, int | None] = {}
        if folder.is_file():
            folder, names = folder / "..", [PurePosixPath(folder.base).name]
        else:
            self.everything = found = folder.sizes(recursive=True)
            names = [name for name, size in found.items() if size is not None and _is_data(name)]
        if not names:
            raise ShardError(f"There are no Parquet files at {folder.base}.")
        self.files = [ParquetFile(folder, Shard(name, 0)) for name in names]
        with ThreadPoolExecutor(8) as threads:
            self._schemas = list(threads.map(lambda file: file.schema, self.files))

    def schema(self, columns: Sequence[str] | None = None) -> pa.Schema:
        """The columns, which every file must have with one type."""
        known = list(dict.fromkeys(name for schema in self._schemas for name in schema.names))
        return pa.schema(map(self._field, chosen_columns(columns, known)))

    def _field(self, name: str) -> pa.Field:
        types = [s.field(name).type if name in s.names else None for s in self._schemas]
        distinct = [kind for index, kind in enumerate(types) if types.index(kind) == index]
        usual = max((kind for kind in distinct if kind is not None), key=types.count)
        for file, kind in zip(self.files, types, strict=True):
            if kind is None or kind != usual:
                other = self.files[types.index(usual)].shard.file
                found = "is missing" if kind is None else f"is {kind}"
                raise ShardError(f"{file.path}: column {name!r} {found}. In {other} it is {usual}.")
        return pa.field(name, usual)


def chosen_columns(columns: Sequence[str] | None, known: list[str]) -> list[str]:
    if columns is None:
        return known
    names = [columns] if isinstance(columns, str) else list(dict.fromkeys(columns))
    if not names:
        raise ShardError(f"columns is empty. The columns are {known}.")
    if unknown := [name for name in names if name not in known]:
        raise ShardError(f"There is no column {unknown[0]!r}. The columns are {known}.")
    return names


def _is_data(name: str) -> bool:
    path = PurePosixPath(name)
    hidden = any(part.startswith((".", "_")) for part in path.parts)
    return path.suffix.lower() in (".parquet", ".parq", ".pq") and not hidden
