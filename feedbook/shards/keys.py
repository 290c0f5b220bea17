"""Turns keys into the bytes by which rows are sorted."""

from hashlib import md5
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feedbook.formats.errors import ShardError

_TEXT = (pa.string(), pa.large_string(), pa.string_view())
_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())


def key_hash(split: str, key: int | str | bytes) -> int:
    """The 128-bit number that places a key within a shuffled split. Smaller ones come first.

    Args:
        split: The split's name, which is hashed with the key.
        key: An integer, text or bytes.

    >>> from feedbook import shards
    >>> hex(shards.key_hash("train", 1))
    '0xbc4e69093cdfd6aa4aaacd2f8ed0e730'
    """
    digest = md5(_as_bytes(split) + _as_bytes(key), usedforsecurity=False).digest()
    return int.from_bytes(digest)


def position(split: str, key: Any, shuffle: bool) -> bytes:
    """What `positions` gives for one key."""
    if shuffle:
        return key_hash(split, key).to_bytes(16)
    if isinstance(key, Integral) and abs(int(key)) < 2**64:
        return (int(key) + 2**64).to_bytes(16)
    return key.encode() if isinstance(key, str) else _as_bytes(key)


def positions(split: str, keys: pa.Array, shuffle: bool) -> pa.Array:
    """For each key, bytes that sort in the stored order."""
    if pa.types.is_dictionary(keys.type):
        keys = keys.dictionary_decode()
    if not shuffle:
        return pa.array(
            [position(split, key, False) for key in keys.to_pylist()], pa.large_binary()
        )
    if pa.types.is_integer(keys.type):
        keys = keys.cast(pa.large_string())
    elif keys.type in _TEXT:
        keys = pc.replace_substring(keys.cast(pa.large_string()), "\\", "/")
    else:
        keys = pa.array(map(_as_bytes, keys.to_pylist()), pa.large_binary())
    salt = _as_bytes(split)
    texts = keys.cast(pa.large_binary()).to_numpy(zero_copy_only=False)
    digests = b"".join([md5(salt + text, usedforsecurity=False).digest() for text in texts])
    return pa.Array.from_buffers(pa.binary(16), len(keys), [None, pa.py_buffer(digests)])


def sorting_indices(positions: pa.Array) -> np.ndarray:
    if positions.type == pa.binary(16):  # Eight bytes nearly always settle it, and sort far faster.
        words = np.frombuffer(positions.buffers()[1], ">u8")
        heads = words[2 * positions.offset :: 2][: len(positions)].astype(np.uint64)
        order = np.argsort(heads)
        if np.diff(heads[order]).all():
            return order
    return pc.sort_indices(positions).to_numpy()


def check_key_column(schema: pa.Schema, key: str) -> None:
    if key not in schema.names:
        raise ShardError(f"There is no key column {key!r}. The columns are {schema.names}.")
    kind = schema.field(key).type
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    if kind == pa.null():
        raise null_key(key)
    is_bytes = kind in _BYTES or pa.types.is_fixed_size_binary(kind)
    if not (pa.types.is_integer(kind) or kind == pa.bool_() or kind in _TEXT or is_bytes):
        name = f"floats ({kind})" if pa.types.is_floating(kind) else kind
        raise ShardError(f"The key column {key!r} holds {name}. Use integers, text or bytes.")


def null_key(key: str) -> ShardError:
    return ShardError(f"The key column {key!r} holds a null. Every row needs a key.")


def _as_bytes(key: Any) -> bytes:
    if isinstance(key, np.generic | np.ndarray) and key.size == 1:
        key = key.item()
    if isinstance(key, bytes):
        return key
    if isinstance(key, int | str):
        return str(key).replace("\\", "/").encode()
    raise ShardError(f"The key {key!r} is a {type(key).__name__}. Use an integer, text or bytes.")
