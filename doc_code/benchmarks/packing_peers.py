"""Two corpora mixed 70/30 and packed into rows of 2,048 tokens, by each loader in its own way.

A function takes each corpus's Parquet files, and converts them if it must. It returns a function
that gives about one pass over both as batches, and the settings to try that with.
"""

import tempfile
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import data
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from loader_peers import WORKERS, Peer
from loader_workloads import Batch

LENGTH, BATCH, WEIGHTS = 2048, 64, {"code": 0.7, "prose": 0.3}
Corpora = dict[str, list[str]]


def cut(documents: pa.Array, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Shuffled, joined and cut into rows, less the tail. Also where each document starts."""
    shuffled = documents.take(rng.permutation(len(documents)))
    tokens = shuffled.flatten().to_numpy()
    return tokens[: len(tokens) // LENGTH * LENGTH].reshape(-1, LENGTH), shuffled.offsets.to_numpy()


def documents_in(files: list[str]) -> Iterator[pa.Array]:
    for file in map(pq.ParquetFile, files):
        for group in range(file.num_row_groups):
            yield file.read_row_group(group)["tokens"].chunk(0)


def feedbook(corpora: Corpora) -> Peer:
    from feedbook import Loader, Mix, Packed

    rows = sum(
        file.row_group(group).column(0).num_values // LENGTH
        for files in corpora.values()
        for file in map(pq.read_metadata, files)
        for group in range(file.num_row_groups)
    )

    def epoch() -> Loader:
        folders = {name: data.folder_of(files) for name, files in corpora.items()}
        sources = {name: Packed(path, "tokens", length=LENGTH) for name, path in folders.items()}
        return Loader(Mix(sources, WEIGHTS, steps=rows // BATCH), global_batch_size=BATCH, seed=0)

    return epoch, [{}]


def pyarrow(corpora: Corpora) -> Peer:
    """Each batch is from one row group, tails are dropped, and there is no resume."""
    footers = {file: pq.read_metadata(file) for files in corpora.values() for file in files}
    groups = [(file, n) for file, footer in footers.items() for n in range(footer.num_row_groups)]

    def packed(number: int) -> Batch:
        file, group = groups[number]
        reader = pq.ParquetFile(file, metadata=footers[file])
        documents = reader.read_row_group(group, use_threads=False)["tokens"].chunk(0)
        tokens, offsets = cut(documents, np.random.default_rng(number))
        within = offsets[(offsets < tokens.size) & (offsets % LENGTH > 0)]
        starts = np.sort(np.append(within, np.arange(0, tokens.size, LENGTH)))
        sizes, (rows, places) = np.diff(starts, append=tokens.size), np.divmod(starts, LENGTH)
        numbers = np.arange(1, len(rows) + 1) - np.searchsorted(rows, rows)
        segments, firsts = (
            np.repeat(one.astype("i4"), sizes).reshape(tokens.shape) for one in (numbers, places)
        )
        positions = np.subtract(np.arange(LENGTH, dtype="i4"), firsts, out=firsts)
        return {"tokens": tokens, "segment_ids": segments, "position_ids": positions}

    def epoch() -> Iterator[Batch]:
        order = deque(np.random.default_rng(0).permutation(len(groups)))
        with ThreadPoolExecutor(2) as pool:
            waiting: deque[Any] = deque()
            while order or waiting:
                while order and len(waiting) < 4:
                    waiting.append(pool.submit(packed, order.popleft()))
                rows = waiting.popleft().result()
                for at in range(0, len(rows["tokens"]), BATCH):
                    yield {name: values[at : at + BATCH] for name, values in rows.items()}

    return epoch, [{}]


def ray_data(corpora: Corpora) -> Peer:
    """Shuffled files, so that the corpora mix by their sizes. It makes no ids."""
    import ray
    from harness import connect

    connect()
    files = [file for own in corpora.values() for file in own]

    def pack(table: pa.Table) -> Batch:
        return {"tokens": cut(table["tokens"].combine_chunks(), np.random.default_rng(0))[0]}

    def epoch() -> Any:
        dataset = ray.data.read_parquet(files, shuffle=ray.data.FileShuffleConfig(seed=0))
        packed = dataset.map_batches(pack, batch_size=None, batch_format="pyarrow")
        return packed.iter_batches(batch_size=BATCH, local_shuffle_buffer_size=4096)

    return epoch, [{}]


def litdata(corpora: Corpora) -> Peer:
    """From its own format, in which the tokens stand end to end already. It makes no ids."""
    import litdata
    from litdata.streaming import Cache

    folders = {name: tempfile.mkdtemp() for name in corpora}
    for name, files in corpora.items():
        loader = litdata.TokensLoader(LENGTH)
        cache = Cache(folders[name], chunk_size=LENGTH * 8192, item_loader=loader)
        for index, documents in enumerate(documents_in(files)):
            cache[index] = documents.flatten().to_numpy()
        cache.done()
        cache.merge()

    def epoch(workers: int) -> Any:
        datasets = [
            litdata.StreamingDataset(folder, item_loader=litdata.TokensLoader(LENGTH), shuffle=True)
            for folder in folders.values()
        ]
        weights = list(WEIGHTS.values())
        mixed = litdata.CombinedStreamingDataset(datasets, weights=weights, iterate_over_all=False)
        options = {"num_workers": workers, "collate_fn": lambda rows: {"tokens": np.stack(rows)}}
        return litdata.StreamingDataLoader(mixed, batch_size=BATCH, **options)

    return epoch, [WORKERS[0], WORKERS[2]]


def grain(corpora: Corpora) -> Peer:
    """Uncompressed ArrayRecord with one document a record, packed as it reads."""
    import grain
    from absl import flags
    from array_record.python.array_record_module import ArrayRecordWriter

    flags.FLAGS.mark_as_parsed()
    paths = {name: f"{tempfile.mkdtemp()}/documents" for name in corpora}
    for name, files in corpora.items():
        writer = ArrayRecordWriter(paths[name], "group_size:1,uncompressed")
        for documents in documents_in(files):
            for document in documents.to_numpy(zero_copy_only=False):
                writer.write(document.tobytes())
        writer.close()

    def epoch(workers: int) -> Any:
        flags.FLAGS.mark_as_parsed()
        sources = map(grain.sources.ArrayRecordDataSource, paths.values())
        shuffled = [grain.MapDataset.source(source).shuffle(seed=0) for source in sources]
        mixed = grain.MapDataset.mix(shuffled, list(WEIGHTS.values()))
        documents = mixed.map(lambda record: {"tokens": np.frombuffer(record, np.int32)})
        rows = grain.experimental.ConcatThenSplitIterDataset(
            documents.to_iter_dataset(grain.ReadOptions(num_threads=0, prefetch_buffer_size=0)),
            length_struct={"tokens": LENGTH},
        )
        batches = rows.batch(BATCH)
        return batches.mp_prefetch(grain.MultiprocessingOptions(workers)) if workers else batches

    return epoch, [WORKERS[2], WORKERS[0]]
