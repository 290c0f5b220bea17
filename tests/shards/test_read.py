import hashlib
import json
import random
import shutil
import struct
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from shard_helpers import (
    DATA,
    FORMATS,
    build,
    every_feature,
    hash_order,
    ids,
    rows,
    shard_files,
    vectors,
)

from feedbook import shards
from feedbook.formats.parquet.file import ParquetFile
from feedbook.formats.tfrecord import features, framing, wire
from feedbook.formats.tfrecord.decode import decode
from feedbook.formats.tfrecord.encode import encode


@pytest.fixture(params=[*FORMATS, "tfds"])
def stored(request, tmp_path):
    if request.param == "tfds":
        return shards.open(shutil.copytree(DATA / "sample" / "tiny_shapes", tmp_path / "copy"))
    return build(
        tmp_path, {"train": rows(110), "test": rows(22)}, format=request.param, num_shards=4
    )


def test_a_folder_from_tfds():
    expected, stored = vectors("sample_expected"), shards.open(DATA / "sample" / "tiny_shapes")
    assert stored.shard_lengths == expected["shard_lengths"]
    assert stored.class_names == {"label": expected["label_names"]}
    for row, example in zip(
        stored.read_table("all").to_pylist(), expected["examples"], strict=True
    ):
        assert hashlib.sha256(row.pop("image")).hexdigest() == example["png_sha256"]
        assert row == {name: value for name, value in example["values"].items() if name != "image"}


def test_a_slice_touches_only_its_shards(stored):
    everything = ids(stored)
    shard_files(stored)[-1].unlink()
    assert (
        ids(shards.open(stored.path), "train[30:40]+train[:10%]")
        == everything[30:40] + everything[:11]
    )


@pytest.mark.parametrize(
    "damage", ["missing", "empty", "half", "one record less", "longer", "swapped"]
)
def test_a_damaged_shard_is_named(stored, damage):
    *_, other, _, _, file = shard_files(stored)
    data = file.read_bytes()
    if damage == "swapped" and stored.manifest.key is None:
        other = shard_files(stored)[0]  # TFDS's metadata can only tell shards apart by their rows.
    whole_records = framing.find_records(pa.py_buffer(data))
    changed = {
        "empty": b"",
        "half": data[: len(data) // 2],
        "one record less": data[: whole_records[-2] if len(whole_records) > 1 else -1],
        "longer": data + b"\0",
        "swapped": other.read_bytes(),
    }
    file.unlink() if damage == "missing" else file.write_bytes(changed[damage])
    for action in (lambda again: again.read_table("train"), shards.Stored.verify):
        with pytest.raises(shards.ShardError, match=file.name):
            action(shards.open(stored.path))


def test_any_flipped_bit_is_caught(stored):
    file, rng = shard_files(stored)[-1], random.Random(0)
    data = file.read_bytes()
    for place in [*range(4, 16), *rng.sample(range(4, len(data)), 80)]:
        file.write_bytes(
            data[:place] + bytes([data[place] ^ 1 << rng.randrange(8)]) + data[place + 1 :]
        )
        with pytest.raises(shards.ShardError, match=file.name):
            shards.open(stored.path).read_table("train[-1shard]")


@pytest.mark.parametrize("length", [2**31, 2**40, 2**64 - 1])
def test_a_false_length_with_a_true_checksum_allocates_nothing(tmp_path, length):
    stored = shards.open(shutil.copytree(DATA / "sample" / "tiny_shapes", tmp_path / "copy"))
    file = shard_files(stored)[0]
    file.write_bytes(framing._head(length) + file.read_bytes()[12:])
    with pytest.raises(shards.ShardError, match=f"{file.name}: it is truncated"):
        stored.read_table("test")


def test_a_newer_or_broken_manifest_is_named(tmp_path):
    manifest = Path(build(tmp_path, rows(3)).path, "_feedbook.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 2}))
    with pytest.raises(ValueError, match="Upgrade feedbook"):
        shards.open(manifest.parent)
    for text in ["", "[]", "{}", '{"format_version": 1}']:
        manifest.write_text(text)
        with pytest.raises(ValueError, match=r"_feedbook\.json"):
            shards.open(manifest.parent)


def test_lookup_reads_only_the_groups_that_can_hold_the_keys(tmp_path, monkeypatch):
    stored, read, reads = build(tmp_path, rows(20_000), num_shards=3), ParquetFile.read, []
    monkeypatch.setattr(ParquetFile, "read", lambda *args: reads.append(args[1]) or read(*args))
    assert stored.lookup("train", [7, 19_999, 7], ["text"]).to_pydict() == {
        "text": ["row 7", "row 19999", "row 7"]
    }
    assert [len(groups) for groups in reads] == [1, 1]
    ends = hash_order(range(20_000))[::256] + hash_order(range(20_000))[-1:]
    assert stored.lookup("train", np.array(ends))["id"].to_pylist() == ends
    assert stored.lookup("train", [-1, 3, 20_000], skip_missing=True)["id"].to_pylist() == [3]
    assert stored.lookup("train", []).schema == stored.schema
    with pytest.raises(ValueError, match="no key -1"):
        stored.lookup("train", [3, -1])


def field(tag, content):
    return wire.header(tag, len(content)) + content


def example(*entries):
    return field(0x0A, b"".join(field(0x0A, field(0x0A, n) + field(0x12, f)) for n, f in entries))


def decode_records(records, schema):
    data, offsets = wire.uncut(pa.array(records, pa.large_binary()))
    nodes = features.describe(schema, {})["featuresDict"]["features"]
    return decode(data, offsets[:-1], offsets[1:], nodes)


def test_the_bytes_of_a_known_record():
    batch = pa.record_batch({"id": [7]})
    (record,) = framing.frame(encode(batch, features.describe(batch.schema, {}))).to_pylist()
    assert record.hex() == "0f000000000000006d532b090a0d0a0b0a02696412051a030a0107fc181217"


@pytest.mark.parametrize(
    "entries",
    [
        [
            (b"x", field(0x12, field(0x0A, struct.pack("<f", 1.5)))),
            (b"other", b""),
            (b"n", field(0x1A, b"\x0a\x02\x01\x02")),
        ],
        [
            (b"n", field(0x1A, b"\x08\x01\x08\x02")),
            (b"x", field(0x12, b"\x0d" + struct.pack("<f", 1.5))),
        ],
        [
            (b"n", field(0x1A, b"\x08\x09")),
            (b"n", field(0x1A, b"\x0a\x01\x01\x0a\x01\x02")),
            (b"x", field(0x12, b"\x0d\0\0\xc0\x3f")),
        ],
    ],
    ids=["other order and names", "unpacked", "repeated"],
)
def test_any_valid_layout_decodes(entries):
    schema = pa.schema(
        {"n": pa.list_(pa.int64()), "x": pa.float32(), "absent": pa.list_(pa.string())}
    )
    assert decode_records([example(*entries)], schema).to_pylist() == [
        {"n": [1, 2], "x": 1.5, "absent": []}
    ]


def test_varints_round_trip():
    rng = np.random.default_rng(0)
    values = rng.integers(0, 2**64, 2000, np.uint64) >> rng.integers(0, 64, 2000).astype(np.uint64)
    data, offsets = wire.pack_varints(values)
    unpacked, counts = wire.unpack_varints(data, offsets[::100])
    assert (unpacked == values).all() and (counts == 100).all()


def test_mutated_records_decode_or_raise_value_error():
    (batch,) = every_feature(4)[0].drop_columns("image").to_batches()
    records = encode(batch, features.describe(batch.schema, {})).to_pylist()
    rng, refused = random.Random(3), 0
    for _ in range(400):
        mutant = bytearray(rng.choice(records))
        place = rng.randrange(len(mutant))
        mutant[place : place + rng.choice([0, 1, 1, 1, 1, 9])] = rng.randbytes(1)
        try:
            table = decode_records([records[0], bytes(mutant), records[3]], batch.schema)
        except ValueError:
            refused += 1
        else:
            table.validate(full=True)
            assert table["id"].to_pylist()[::2] == [0, 3]
    assert 100 < refused < 400
