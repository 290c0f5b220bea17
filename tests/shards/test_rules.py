"""Hashes, shard counts and split expressions, against TFDS's answers and seeded random cases."""

import random
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from shard_helpers import vectors

from feedbook import shards
from feedbook.shards import keys, layout

KEY_TYPES = {"int": int, "str": str, "bytes": bytes.fromhex, "bool": lambda text: text == "True"}
SANE = {
    "train[1: 5]": 4,
    "train[:0shard]": 0,
    "train[:-5shard]": 0,
    "train[-0.5%:]": 0,
    "train[:-0.5%]": 50,
}


def test_hashes_of_single_keys_and_of_columns():
    for case in vectors("hash_vectors")["cases"]:
        key = KEY_TYPES[case["key_type"]](case["key"])
        assert shards.key_hash(case["salt"], key) == int(case["hash"], 16)
        if not isinstance(key, int) or abs(key) < 2**63:
            assert (
                keys.positions(case["salt"], pa.array([key]), True)[0].as_py().hex() == case["hash"]
            )


@pytest.mark.parametrize("key", [1.0, None, (1,), bytearray(b"1"), "\ud800"])
def test_bad_keys(key):
    with pytest.raises(ValueError):
        shards.key_hash("train", key)


def test_positions_that_share_a_prefix_still_sort():
    rng = random.Random(0)
    places = [bytes([rng.randrange(3)]) * 8 + rng.randbytes(8) for _ in range(200)]
    order = keys.sorting_indices(pa.array([b"0" * 16, *places], pa.binary(16))[1:])
    assert [places[index] for index in order] == sorted(places)


def test_shard_counts_and_lengths():
    cases = vectors("sharding_vectors")
    for case in cases["counts"]:
        assert layout.shard_count(case["num_bytes"], case["num_examples"]) == case["num_shards"]
    for case in cases["lengths"]:
        edges = layout.shard_boundaries(case["num_examples"], case["num_shards"])
        assert np.diff(edges).tolist() == case["shard_lengths"]


def resolve_case(case):
    expr, lengths, rounding = case["expression"], case["shard_lengths"], case["rounding"]
    if expr is None:
        asked = case["instruction"]
        unit = "" if asked["unit"] == "abs" else asked["unit"]
        start, stop = (
            "" if asked[end] is None else f"{asked[end]}{unit}" for end in ("from", "to")
        )
        expr = asked["split"] + (f"[{start}:{stop}]" if start or stop else "")
    for step in case.get("even_splits", []):
        parts = shards.even_splits(expr, lengths, step["n"], step["drop_remainder"], rounding)
        expr = parts[step["index"]]
    return shards.resolve(expr, lengths, rounding)


@pytest.mark.parametrize("case", vectors("slicing_vectors")["cases"], ids=lambda c: c["expression"])
def test_slices(case):
    if case["expression"] in SANE:
        assert sum(take for *_, take in resolve_case(case)) == SANE[case["expression"]]
    elif "error" in case or "quirk" in case:
        with pytest.raises(ValueError) as error:
            resolve_case(case)
        assert case["expression"] is None or repr(case["expression"]) in str(error.value)
    else:
        pairs = zip(case["expected_splits"], case["expected"], strict=True)
        assert resolve_case(case) == [(split, *piece) for split, piece in pairs]


def selected(expr, lengths):
    starts = np.cumsum([0, *lengths])
    pieces = shards.resolve(expr, {"a": lengths})
    return [starts[shard] + skip + n for _, shard, skip, take in pieces for n in range(take)]


def test_slices_behave_like_those_of_a_list_and_parts_add_up():
    rng = random.Random(1)
    for _ in range(300):
        lengths = [rng.randrange(30) for _ in range(rng.randint(1, 5))]
        everything = list(range(sum(lengths)))
        start, stop = sorted(rng.choices(range(len(everything) + 1), k=2))
        expr = f"a[ {start - len(everything) or start} : {stop} ]"
        assert selected(expr, lengths) == everything[start:stop]
        parts = shards.even_splits(expr, {"a": lengths}, rng.randint(1, 7))
        assert selected("+".join(parts), lengths) == everything[start:stop]
        cuts = [0, *sorted(round(rng.uniform(0, 100), 2) for _ in range(3)), 100]
        assert (
            selected(" + ".join(f"a[{a} %:{b}%]" for a, b in pairwise(cuts)), lengths) == everything
        )


def test_any_text_resolves_or_is_quoted_in_an_error():
    rng, resolved = random.Random(2), 0
    tokens = [
        "a",
        "all",
        "[",
        "]",
        ":",
        "%",
        "shard",
        "-",
        "+",
        " ",
        "1",
        "0",
        ".",
        "_",
        "9" * 40,
        "٣",
    ]
    for _ in range(10_000):
        expr = rng.choice(["{}", "a[{}]"]).format("".join(rng.choices(tokens, k=rng.randint(0, 5))))
        try:
            pieces = shards.resolve(expr, {"a": [7, 0, 9]})
        except ValueError as error:
            assert repr(expr) in str(error)
        else:
            resolved += 1
            assert all(
                0 <= skip < skip + take <= [7, 0, 9][shard] for _, shard, skip, take in pieces
            )
    assert resolved > 100


def test_an_enormous_expression_is_refused():
    with pytest.raises(ValueError, match="100,000 characters"):
        shards.resolve("a+" * 10**6, {"a": [1]})
