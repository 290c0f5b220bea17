"""A build's working files. Each holds several tables, and begins with their offsets.

So a task needs only a file's name and a piece's number, and the driver keeps no offsets.
"""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pyarrow as pa

from feedbook.formats.ipc import deserialize, serialize
from feedbook.storage import Folder

_OFFSET = np.dtype("<i8")


def write_pieces(folder: Folder, name: str, count: int, tables: Iterable[pa.Table]) -> None:
    with folder.writing(name) as path, open(path, "wb") as file:
        offsets = [file.seek(_OFFSET.itemsize * (count + 1))]
        for table in tables:
            offsets.append(offsets[-1] + (file.write(serialize(table)) if len(table) else 0))
        file.seek(0)
        file.write(np.array(offsets, _OFFSET).tobytes())


def read_pieces(folder: Folder, name: str, start: int, stop: int) -> list[pa.Table]:
    """Those that have rows, in two requests at most."""
    listed = folder.read(name, _OFFSET.itemsize * start, _OFFSET.itemsize * (stop - start + 1))
    offsets = np.frombuffer(listed, _OFFSET).tolist()
    first, length = offsets[0], offsets[-1] - offsets[0]
    if not length:
        return []
    data = folder.read(name, first, length)
    return [deserialize(data[a - first : b - first]) for a, b in pairwise(offsets) if b > a]
