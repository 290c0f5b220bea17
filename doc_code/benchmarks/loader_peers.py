"""Each loader of the comparison, set up as its makers advise for speed.

A function takes the Parquet files, converts the data if it must, and returns
a function that gives one shuffled epoch of NumPy batches.
"""

import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import data
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

BATCH = 256
Epoch = Callable[[], Iterator[dict[str, Any]]]


def to_numpy(table: pa.Table) -> dict[str, Any]:
    columns = {name: table[name].combine_chunks() for name in table.column_names}
    batch = {
        name: columns[name].to_numpy(zero_copy_only=False) for name in columns if name != "tokens"
    }
    if "tokens" in columns:
        batch["tokens"] = columns["tokens"].flatten().to_numpy().reshape(-1, 256)
    return batch


def decoded(batch: dict[str, Any], rng: Any = None) -> dict[str, Any]:
    if "image" not in batch:
        return batch
    return {**batch, "image": np.stack([data.decode(image) for image in batch["image"]])}


def packed(files: list[str]) -> Iterator[np.ndarray]:
    """Each row as 258 int32s, the cheapest form for stores that hold bytes."""
    for file in files:
        rows = to_numpy(pq.read_table(file))
        yield np.column_stack([rows["id"], rows["label"], rows["tokens"]]).astype(np.int32)


def unpacked(rows: np.ndarray) -> dict[str, Any]:
    return {"id": rows[:, 0], "label": rows[:, 1], "tokens": rows[:, 2:]}


def feedbook(files: list[str], path: str | None = None) -> Epoch:
    """Straight from the Parquet files."""
    from feedbook import Loader

    transform = decoded if "image" in pq.read_schema(files[0]).names else None
    return lambda: iter(
        Loader(path or data.folder_of(files), global_batch_size=BATCH, seed=0, transform=transform)
    )


def feedbook_shards(files: list[str]) -> Epoch:
    """From its own shards, as the peers read their own formats."""
    from feedbook import shards

    splits = {"train": data.folder_of(files)}
    stored = shards.build(splits, tempfile.mkdtemp(), name="rows", version="1.0.0", key="id")
    return feedbook(files, stored.path)


def bare_pyarrow(files: list[str]) -> Epoch:
    """Two threads each permute 8 row groups at a time. It has no ranks and no resume."""

    def window(groups: list[tuple[str, int]]) -> dict[str, Any]:
        tables = [
            pq.ParquetFile(file).read_row_group(index, use_threads=False) for file, index in groups
        ]
        table = pa.concat_tables(tables)
        return decoded(to_numpy(table.take(np.random.default_rng(0).permutation(len(table)))))

    def epoch() -> Iterator[dict[str, Any]]:
        groups = [(file, n) for file in files for n in range(pq.read_metadata(file).num_row_groups)]
        np.random.default_rng(0).shuffle(groups)
        windows = [groups[start : start + 8] for start in range(0, len(groups), 8)]
        with ThreadPoolExecutor(2) as threads:
            ahead = [threads.submit(window, one) for one in windows[:2]]
            for following in [*windows[2:], None, None][: len(windows)]:
                rows = ahead.pop(0).result()
                ahead += [threads.submit(window, following)] if following else []
                for start in range(0, len(rows["id"]), BATCH):
                    yield {name: values[start : start + BATCH] for name, values in rows.items()}

    return epoch


def ray_data(files: list[str]) -> Epoch:
    import ray
    from harness import connect

    connect()
    ray.data.DataContext.get_current().execution_options.preserve_order = True
    is_images = "image" in pq.read_schema(files[0]).names

    def epoch() -> Iterator[dict[str, Any]]:
        dataset = ray.data.read_parquet(files, shuffle=ray.data.FileShuffleConfig(seed=0))
        if is_images:
            dataset = dataset.map_batches(decoded, batch_size=BATCH)
        shuffling = {
            "local_shuffle_buffer_size": 1024 if is_images else 32_768,
            "local_shuffle_seed": 0,
        }
        if is_images:
            return iter(dataset.iter_batches(batch_size=BATCH, **shuffling))
        return map(
            to_numpy, dataset.iter_batches(batch_size=BATCH, batch_format="pyarrow", **shuffling)
        )

    return epoch


def datasets(files: list[str]) -> Epoch:
    """Hugging Face's memory-mapped Arrow, in Arrow format."""
    import datasets

    stored = datasets.Dataset.from_parquet(files, cache_dir=tempfile.mkdtemp()).with_format("arrow")

    def epoch() -> Iterator[dict[str, Any]]:
        shuffled = stored.shuffle(seed=0, keep_in_memory=True, load_from_cache_file=False)
        return map(decoded, map(to_numpy, shuffled.iter(BATCH)))

    return epoch


def litdata(files: list[str]) -> Epoch:
    """Its TokensLoader, which maps chunks into memory and skips deserializing."""
    from litdata import StreamingDataset, TokensLoader
    from litdata.streaming import Cache

    cache = Cache(
        folder := tempfile.mkdtemp(), chunk_size=258 * 16_384, item_loader=TokensLoader(258)
    )
    pieces = (
        rows[n : n + 1024].ravel() for rows in packed(files) for n in range(0, len(rows), 1024)
    )
    for index, piece in enumerate(pieces):
        cache[index] = piece
    cache.done()
    cache.merge()

    def epoch() -> Iterator[dict[str, Any]]:
        rows = []
        for row in StreamingDataset(
            folder, item_loader=TokensLoader(258), shuffle=True, drop_last=False
        ):
            rows.append(row)
            if len(rows) == BATCH:
                yield unpacked(np.stack(rows))
                rows = []
        if rows:
            yield unpacked(np.stack(rows))

    return epoch


def grain(files: list[str]) -> Epoch:
    """Uncompressed ArrayRecord with one record a group, and no threads, which only slow it here."""
    import grain
    from array_record.python.array_record_module import ArrayRecordWriter

    writer = ArrayRecordWriter(path := f"{tempfile.mkdtemp()}/rows", "group_size:1,uncompressed")
    for rows in packed(files):
        for row in rows:
            writer.write(row.tobytes())
    writer.close()

    def join(records: list[bytes]) -> dict[str, Any]:
        return unpacked(np.frombuffer(b"".join(records), np.int32).reshape(-1, 258))

    def epoch() -> Iterator[dict[str, Any]]:
        source = grain.sources.ArrayRecordDataSource(path)
        batches = grain.MapDataset.source(source).shuffle(seed=0).batch(BATCH, batch_fn=join)
        return iter(
            batches.to_iter_dataset(grain.ReadOptions(num_threads=0, prefetch_buffer_size=0))
        )

    return epoch
