"""The frame around each record: its length, and a checksum of the length and of the content."""

import struct
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from google_crc32c import value as crc32c

from feedbook.formats.tfrecord import wire

HEAD_BYTES, TAIL_BYTES = 12, 4
FRAME_BYTES = HEAD_BYTES + TAIL_BYTES
_LENGTH = struct.Struct("<Q")


def frame(payloads: pa.Array) -> pa.Array:
    tails = _checksums(payloads.to_numpy(zero_copy_only=False))
    offsets = np.arange(len(payloads) + 1) * TAIL_BYTES
    return wire.join(
        wire.by_length(wire.sizes(payloads), _head), payloads, wire.cut(tails, offsets)
    )


def find_records(data: pa.Buffer) -> np.ndarray:
    """The offset of each whole record, and the offset after the last."""
    offsets, at, end, view = [0], 0, len(data), memoryview(data)
    length_at, add = _LENGTH.unpack_from, offsets.append
    while at + FRAME_BYTES <= end:
        at += length_at(view, at)[0] + FRAME_BYTES
        if at <= end:
            add(at)
    return np.array(offsets)


def record_size(head: bytes) -> int:
    """The size of the record that starts with ``head``, if its length has the right checksum."""
    if len(head) < HEAD_BYTES:
        raise ValueError("it is truncated.")
    (length,) = _LENGTH.unpack_from(head)
    if head != _head(length):
        raise ValueError("a record's length fails its checksum.")
    return length + FRAME_BYTES


def check_records(data: np.ndarray, offsets: np.ndarray) -> None:
    firsts, tails = offsets[:-1], offsets[1:] - TAIL_BYTES
    heads = wire.by_length(np.diff(offsets) - FRAME_BYTES, _head)
    if not wire.gather(data, firsts, firsts + HEAD_BYTES).equals(heads):
        raise ValueError("a record's length fails its checksum.")
    payloads = wire.gather(data, firsts + HEAD_BYTES, tails).to_numpy(zero_copy_only=False)
    stored = wire.uncut(wire.gather(data, tails, offsets[1:]))[0]
    if stored.tobytes() != _checksums(payloads).tobytes():
        raise ValueError("a record fails its checksum.")


def _head(length: int) -> bytes:
    packed = _LENGTH.pack(length)
    return packed + _mask(crc32c(packed)).to_bytes(4, "little")


def _checksums(payloads: Iterable[bytes]) -> np.ndarray:
    return _mask(np.fromiter(map(crc32c, payloads), "<u4"))


def _mask(crc: Any) -> Any:
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
