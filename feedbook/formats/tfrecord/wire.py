"""Protobuf's wire format, for whole arrays at once."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from feedbook.formats.columns import offsets_of

FIELD_1, FIELD_2 = 0x0A, 0x12
BYTES, FLOATS, INTEGERS = 0x0A, 0x12, 0x1A  # The tags of a feature's three kinds of list.


def header(tag: int, length: int) -> bytes:
    """What precedes a field of ``length`` bytes."""
    encoded = [tag]
    while length >= 0x80:
        encoded.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*encoded, length])


def cut(data: np.ndarray | pa.Buffer, offsets: np.ndarray) -> pa.Array:
    """The bytes between each offset and the next, without a copy."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(offsets, np.int64)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)


def uncut(values: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The data and the offsets that `cut` would take."""
    _, offsets, data = values.buffers()
    offsets = np.frombuffer(offsets, np.int64, len(values) + 1, 8 * values.offset)
    return np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0]


def gather(data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> pa.Array:
    """The bytes of ranges that come in order and do not overlap."""
    if not len(starts):
        return pa.array([], pa.large_binary())
    with_gaps = cut(data, np.stack([starts, stops], axis=1).ravel())
    return with_gaps.take(np.arange(0, len(with_gaps), 2))


def join(*parts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, pa.scalar(b"", pa.large_binary()))


def sizes(values: pa.Array) -> np.ndarray:
    return np.diff(uncut(values)[1])


def by_length(lengths: np.ndarray, make: Callable[[int], bytes]) -> pa.Array:
    """``make(length)`` for each length, called once for each distinct one."""
    encoded = pa.array(lengths).dictionary_encode()
    made = pa.array(map(make, encoded.dictionary.to_pylist()), pa.large_binary())
    return made.take(encoded.indices)


def pack_varints(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of unsigned 64-bit values, and the offset of each."""
    width = max(1, -(-int(values.max(initial=0)).bit_length() // 7))
    septets = np.empty((len(values), width), np.uint8)
    used = np.ones((len(values), width), bool)
    counts = np.ones(len(values), np.uint8)
    for index in range(width):
        low, values = values.astype(np.uint8) & 0x7F, values >> np.uint64(7)
        more = values != 0
        septets[:, index] = low | (more.view(np.uint8) << 7)
        if index + 1 < width:
            used[:, index + 1] = more
            counts += more
    return septets[used], offsets_of(counts)


def unpack_varints(data: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values packed between the offsets, and how many each range holds."""
    if (data[offsets[offsets > 0] - 1] >= 0x80).any():
        raise ValueError("an integer is cut short")
    lasts = np.flatnonzero(data < 0x80)
    widths = np.diff(lasts, prepend=-1)
    if widths.max(initial=0) > 10:
        raise ValueError("an integer has over 64 bits")
    values = data[lasts].astype(np.uint64)
    for back in range(1, widths.max(initial=0)):
        longer = (values << np.uint64(7)) | (data.take(lasts - back, mode="clip") & 0x7F)
        values = np.where(widths > back, longer, values)
    return values, np.diff(np.searchsorted(lasts, offsets))


class Unusual(ValueError):
    """Bytes that are not laid out as protobuf's own encoder would. They may still be valid."""


def open_fields(
    data: np.ndarray, at: np.ndarray, limits: np.ndarray, tag: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The start and stop of the content of the field at each place, which must end by its limit."""
    if tag is not None and (data.take(at, mode="clip") != tag).any():
        raise Unusual
    starts = at + 2
    lengths = data.take(at + 1, mode="clip").astype(np.int64)
    longer = np.flatnonzero(lengths >= 0x80)
    lengths &= 0x7F
    for shift in (7, 14, 21, 28):
        if not len(longer):
            break
        following = data.take(starts[longer], mode="clip").astype(np.int64)
        lengths[longer] |= (following & 0x7F) << shift
        starts[longer] += 1
        longer = longer[following >= 0x80]
    stops = starts + lengths
    if len(longer) or (stops > limits).any():
        raise Unusual
    return starts, stops


def open_only(data: np.ndarray, at: np.ndarray, stops: np.ndarray, tag: int | None) -> np.ndarray:
    """The start of the content of fields that fill their ranges. Empty ranges stay empty."""
    if not (filled := at < stops).all():
        starts = at.copy()
        starts[filled] = open_only(data, at[filled], stops[filled], tag)
        return starts
    starts, ends = open_fields(data, at, stops, tag)
    if (ends != stops).any():
        raise Unusual
    return starts


def open_repeated(
    data: np.ndarray, at: np.ndarray, stops: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, start and stop of each repetition of field 1 within the rows' ranges."""
    rows = np.flatnonzero(at < stops)
    at, stops = at[rows], stops[rows]
    found = [(rows[:0], at[:0], at[:0])]
    while len(rows):
        starts, at = open_fields(data, at, stops, FIELD_1)
        found.append((rows, starts, at))
        if not (going := at < stops).all():
            rows, at, stops = rows[going], at[going], stops[going]
    rows, starts, stops = (np.concatenate(part) for part in zip(*found, strict=True))
    return rows, starts, stops
