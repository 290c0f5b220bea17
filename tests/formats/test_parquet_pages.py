import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from folder_helpers import needs_pyarrow_25

from feedbook.formats.errors import ShardError
from feedbook.formats.parquet.file import ParquetFile
from feedbook.formats.parquet.pages import read_vectors
from feedbook.storage import Folder

NUMBERS = ["int8", "uint16", "int32", "uint32", "float32", "int64", "uint64", "float64"]
ENCODINGS = [
    {},
    {"use_dictionary": True},
    {"use_dictionary": True, "dictionary_pagesize_limit": 200},  # Later pages are plain.
    {"column_encoding": {"x.list.element": "BYTE_STREAM_SPLIT"}},
]


def vectors(rng, rows, size, dtype):
    """Random bits or, so that pages compress, a few small numbers."""
    values = np.frombuffer(rng.randbytes(rows * size * np.dtype(dtype).itemsize), dtype)
    values = np.nan_to_num(values) if rng.random() < 0.5 else (np.arange(len(values)) % 3)
    return pa.FixedSizeListArray.from_arrays(values.astype(dtype), size)


def written(path, column, **options):
    table = pa.table({"before": range(len(column)), "x": column, "after": ["a"] * len(column)})
    pq.write_table(table, path / "f.parquet", **{"use_dictionary": False} | options)
    return table


def read(path, only=None):
    file = ParquetFile(Folder.at(path, None, None), "f.parquet")
    schema = pa.schema([file.schema.field(only)]) if only else file.schema
    return file.read(range(len(file.group_rows)), schema)


def from_pages(path):
    file = pq.ParquetFile(path / "f.parquet")
    group = file.metadata.row_group(0)
    about, content = group.column(1), pa.py_buffer((path / "f.parquet").read_bytes())
    start = about.dictionary_page_offset or about.data_page_offset
    chunk = content[start : start + about.total_compressed_size]
    return read_vectors(chunk, about, file.schema_arrow.field("x").type, group.num_rows)


def test_pages_give_what_was_written(tmp_path):
    rng = random.Random(0)
    for _ in range(400):
        size = rng.choice([1, 2, 7, 300])
        column = vectors(rng, rng.randint(1, 400), size, rng.choice(NUMBERS))
        if rng.random() < 0.3:
            column = pa.fixed_shape_tensor(column.type.value_type, [1, size]).wrap_array(column)
        table = written(
            tmp_path,
            column,
            compression=rng.choice(["none", "snappy", "lz4", "zstd"]),
            data_page_version=rng.choice(["1.0", "2.0"]),
            data_page_size=rng.choice([100, 2**20]),
            row_group_size=rng.choice([50, 1000]),
            write_statistics=rng.random() < 0.5,
            write_page_checksum=rng.random() < 0.5,
            **rng.choice(ENCODINGS),
        )
        assert from_pages(tmp_path) is not None
        assert read(tmp_path).equals(table)
        assert read(tmp_path, "x").equals(table.select(["x"]))


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("options", ENCODINGS)
@pytest.mark.parametrize(
    "values",
    [
        [[1, None], [3, 4]],
        [[1], [None]],
        [[None], [None]],
        pytest.param([[1], None], marks=needs_pyarrow_25),
        [[1, 2]] * 50 + [[3, None]],
        [[1, 2], [None, None], [3, 4]],
    ],
)
def test_nulls_are_left_to_pyarrow(tmp_path, values, options, version):
    column = pa.array(values, pa.list_(pa.int32(), len(values[0])))
    for pages in ({}, {"max_rows_per_page": 1}):
        table = written(tmp_path, column, data_page_version=version, **options, **pages)
        assert from_pages(tmp_path) is None
        assert read(tmp_path).equals(table)


def test_another_codec_is_left_to_pyarrow(tmp_path):
    table = written(tmp_path, vectors(random.Random(0), 5, 2, "int32"), compression="gzip")
    assert from_pages(tmp_path) is None
    assert read(tmp_path).equals(table)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("dictionary", [False, True])
def test_a_damaged_header_is_an_error_or_harmless(tmp_path, version, dictionary):
    rng = random.Random(1)
    column = vectors(rng, 50, 8, "int32")
    table = written(tmp_path, column, data_page_version=version, use_dictionary=dictionary)
    path = tmp_path / "f.parquet"
    content, about = path.read_bytes(), pq.read_metadata(path).row_group(0).column(1)
    starts = list(filter(None, [about.dictionary_page_offset, about.data_page_offset]))
    errors = 0
    for _ in range(300):
        damaged = bytearray(content)
        damaged[rng.choice(starts) + rng.randrange(14)] = rng.randrange(256)
        path.write_bytes(damaged)
        try:
            assert read(tmp_path).equals(table)
        except ShardError as error:
            assert "f.parquet" in str(error)
            errors += 1
    assert errors > 100
