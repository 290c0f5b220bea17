"""A folder on any pyarrow filesystem. All of the library's I/O passes through it and is retried."""

import os
import pickle
import posixpath
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self
from urllib.parse import quote, urlsplit

import pyarrow as pa
from pyarrow import fs

from feedbook.storage.retry import Result, RetryPolicy

PathLike = str | os.PathLike[str]
_SMALLEST_READ = 1024  # S3's error text is lost if it does not fit in the read's buffer.


@dataclass(frozen=True)
class Folder:
    """Picklable, so that tasks on other nodes reach the same files under the same policy."""

    base: str
    _filesystem: bytes
    _uri: str | None
    retry: RetryPolicy

    @classmethod
    def at(
        cls, path: PathLike, filesystem: fs.FileSystem | None, retry: RetryPolicy | None
    ) -> Self:
        if not isinstance(path, str | os.PathLike) or not os.fspath(path):
            raise ValueError(f"Expected a path or a URI, not {path!r}.")
        if not isinstance(retry, RetryPolicy | None):
            raise ValueError(f"retry must be a feedbook.RetryPolicy, not {retry!r}.")
        base, uri, retry = os.fspath(path), None, retry or RetryPolicy()
        if "://" in base and filesystem is None:
            uri = quote(base, safe="%/:?=&@+[]")
            name = base.partition("?")[0].rpartition("@")[2]  # Without any credentials.
            filesystem, base = retry.call("open", name, lambda: fs.FileSystem.from_uri(uri))
        elif "://" in base:
            base = base.partition("://")[2]
        if filesystem is None or isinstance(filesystem, fs.LocalFileSystem):
            filesystem, uri = fs.LocalFileSystem(), None
            base = os.path.abspath(os.path.expanduser(base))
        return cls(base.rstrip("/") or "/", pickle.dumps(filesystem), uri, retry)

    @property
    def filesystem(self) -> fs.FileSystem:
        return _connect(self._filesystem)

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, fs.LocalFileSystem)

    @property
    def location(self) -> str:
        """What opens this folder again."""
        if self._uri is None:
            return self.base
        parts = urlsplit(self._uri)
        return parts._replace(path=quote("/" + self.base.partition("/")[2])).geturl()

    def __truediv__(self, name: str) -> Self:
        return replace(self, base=self.path(name))

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.base, name))

    def is_file(self) -> bool:
        return self._try("inspect", "", self.filesystem.get_file_info).is_file

    def sizes(self, recursive: bool = False) -> dict[str, int | None]:
        """The names inside, sorted, with None for a folder. Empty if this does not exist."""
        selector = fs.FileSelector(self.base, allow_not_found=True, recursive=recursive)
        found = self._try("list", "", lambda _: self.filesystem.get_file_info(selector))
        return dict(sorted((posixpath.relpath(one.path, self.base), one.size) for one in found))

    def size(self, name: str) -> int | None:
        return self._try("inspect", name, self.filesystem.get_file_info).size

    def read(self, name: str, offset: int = 0, length: int | None = None) -> pa.Buffer:
        """A range of a file. It stops at the file's end, so a false length allocates nothing."""

        def read(path: str) -> pa.Buffer:
            with self.filesystem.open_input_file(path) as file:
                size = file.size()
                start, stop = (
                    min(offset, size),
                    size if length is None else min(offset + length, size),
                )
                first = file.seek(max(0, min(start, stop - _SMALLEST_READ)))
                last = min(size, max(stop, first + _SMALLEST_READ))
                return file.read_buffer(last - first)[start - first : stop - first]

        return self._try("read", name, read)

    def write(self, name: str, data: bytes | pa.Buffer) -> None:
        def write(path: str) -> None:
            with self.filesystem.open_output_stream(path, compression=None) as file:
                file.write(data)

        self._try("write", name, write)

    @contextmanager
    def writing(self, name: str) -> Iterator[str]:
        """A local path to write a large file to. An upload can then be repeated whole."""
        if self.is_local:
            yield self.path(name)
            return
        with tempfile.NamedTemporaryFile() as local:
            yield local.name

            def upload(path: str) -> None:
                local.seek(0)
                with self.filesystem.open_output_stream(path, compression=None) as file:
                    shutil.copyfileobj(local, file, 2**22)

            self._try("write", name, upload)

    def copy(self, name: str, target: "Folder") -> None:
        self._try("copy", name, lambda path: self.filesystem.copy_file(path, target.path(name)))

    def create(self) -> None:
        if not isinstance(self.filesystem, fs.S3FileSystem):  # S3 has keys, and no folders.
            self._try("create", "", self.filesystem.create_dir)

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            self._try("delete", "", self.filesystem.delete_dir)

    def delete_file(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._try("delete", name, self.filesystem.delete_file)

    def _try(self, operation: str, name: str, action: Callable[[str], Result]) -> Result:
        path = self.path(name)
        return self.retry.call(operation, path, lambda: action(path))


@lru_cache(maxsize=16)
def _connect(pickled: bytes) -> fs.FileSystem:
    filesystem = pickle.loads(pickled)
    if isinstance(filesystem, fs.S3FileSystem):
        # The AWS client would retry silently, beneath the policy.
        (options,) = filesystem.__reduce__()[1]
        options["retry_strategy"] = fs.AwsStandardS3RetryStrategy(max_attempts=1)
        return fs.S3FileSystem(**options)
    return filesystem
