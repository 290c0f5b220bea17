"""Mistakes in transforming."""

import json
import pickle
import subprocess
import sys
import threading
import time
import urllib.request
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import ray
from ray.data import ActorPoolStrategy
from ray.data.datatype import DataType
from ray.data.expressions import col

from slow_jobs.common import Batch, Run, job, numbers, pseudonymize, stretch, total


def rows_in(blocks: int, rows: int = 12_000) -> Any:
    return ray.data.range(rows, override_num_blocks=blocks)


@job("few-tasks", "repartition(8)")
def data_frame(folder: Path) -> Run:
    """from_pandas gives one block."""

    def run(cured: bool) -> int:
        rows = ray.data.from_pandas(numbers(12_000).to_pandas())
        return total((rows.repartition(8) if cured else rows).map_batches(pseudonymize))

    return run


@job("few-tasks", "batch_size=1500")
def huge_batch(folder: Path) -> Run:
    """A batch_size that takes all rows."""
    return lambda cured: total(
        rows_in(16).map_batches(pseudonymize, batch_size=1500 if cured else 100_000)
    )


@job("few-tasks", "size=2, num_cpus=0.5")
def pool_of_one(folder: Path) -> Run:
    """A pool of one actor."""

    class Pseudonymize:
        def __call__(self, batch: Batch) -> Batch:
            return pseudonymize(batch)

    def run(cured: bool) -> int:
        options = {"compute": ActorPoolStrategy(size=1 + cured), "num_cpus": 0.5 if cured else 1}
        return total(rows_in(24, 24_000).map_batches(Pseudonymize, batch_size=1000, **options))

    return run


@job("skew", "repartition(16, shuffle=True)")
def costly_rows_together(folder: Path) -> Run:
    """The costly rows are all in one block."""

    def check(batch: Batch) -> Batch:
        return {"id": np.array([stretch(n, 60_000 if n >= 3500 else 20) for n in batch["id"]])}

    def run(cured: bool) -> int:
        rows = rows_in(8, 4000)
        return total((rows.repartition(16, shuffle=True) if cured else rows).map_batches(check))

    return run


@job("set-up", "a class")
def vocabulary_in_each_call(folder: Path) -> Run:
    """A vocabulary loaded in every call."""
    file = folder / "vocabulary.json"
    file.write_text(json.dumps({str(number): number % 50 for number in range(200_000)}))

    def encode(batch: Batch) -> Batch:
        with file.open() as opened:
            vocabulary = json.load(opened)
        return {"id": np.array([vocabulary[str(number)] for number in batch["id"]])}

    class Encode:
        def __init__(self) -> None:
            self.vocabulary = json.loads(file.read_text())

        def __call__(self, batch: Batch) -> Batch:
            return {"id": np.array([self.vocabulary[str(number)] for number in batch["id"]])}

    def run(cured: bool) -> int:
        pool = ActorPoolStrategy(size=1) if cured else None
        return total(
            rows_in(8).map_batches(Encode if cured else encode, batch_size=75, compute=pool)
        )

    return run


@job("set-up", "moved to __init__")
def model_loaded_in_call(folder: Path) -> Run:
    """A class that unpickles its model in __call__."""
    file = folder / "model.pickle"
    file.write_bytes(pickle.dumps([(float(number), str(number)) for number in range(400_000)]))

    def predict(model: list[tuple[float, str]], batch: Batch) -> Batch:
        return {"id": batch["id"] * int(model[3][0])}

    class Slow:
        def __call__(self, batch: Batch) -> Batch:
            return predict(pickle.loads(file.read_bytes()), batch)

    class Cured:
        def __init__(self) -> None:
            self.model = pickle.loads(file.read_bytes())

        def __call__(self, batch: Batch) -> Batch:
            return predict(self.model, batch)

    options = {"batch_size": 200, "compute": ActorPoolStrategy(size=1)}
    return lambda cured: total(rows_in(4).map_batches(Cured if cured else Slow, **options))


@job("per-row", "map_batches")
def arithmetic_by_row(folder: Path) -> Run:
    """Arithmetic in map."""

    def scale(values: Batch) -> Batch:
        return {"id": values["id"] * 3 + 1}

    rows = rows_in(8, 800_000)
    return lambda cured: total(
        rows.map_batches(scale, batch_size=4096) if cured else rows.map(scale)
    )


@job("per-row", "filter(expr=...)")
def filter_by_row(folder: Path) -> Run:
    """A comparison in a filter function."""
    rows = rows_in(8, 1_500_000)
    return lambda cured: total(
        rows.filter(expr=col("id") > 1000) if cured else rows.filter(lambda row: row["id"] > 1000)
    )


@job("small-batches", "batch_size=1024")
def batches_of_four(folder: Path) -> Run:
    """batch_size=4 for arithmetic."""
    return lambda cured: total(
        rows_in(8, 120_000).map_batches(
            lambda batch: {"id": batch["id"] % 7}, batch_size=1024 if cured else 4
        )
    )


@job("conversion", "a cast to float64")
def decimal_prices(folder: Path) -> Run:
    """Decimal columns in NumPy batches."""
    prices = pa.array([Decimal(cents) / 4 for cents in range(100)]).take(np.arange(600_000) % 100)
    rows = ray.data.from_arrow([pa.table({"price": prices})] * 8)

    def count_dear(batch: Batch) -> Batch:
        return {"id": np.array([(batch["price"] > 20).sum()])}

    def run(cured: bool) -> int:
        floats = rows.with_column("price", col("price").cast(DataType.float64()))
        return total((floats if cured else rows).map_batches(count_dear))

    return run


@job("conversion", 'batch_format="pyarrow"')
def nested_column(folder: Path) -> Run:
    """A struct column passes through NumPy batches."""
    ids = pa.array(np.arange(200_000))
    table = pa.table({"id": ids, "about": pa.StructArray.from_arrays([ids, ids], ["x", "y"])})
    rows = ray.data.from_arrow([table] * 16)

    def run(cured: bool) -> int:
        if cured:
            double = lambda batch: batch.set_column(0, "id", pc.multiply(batch["id"], 2))  # noqa: E731
            return total(rows.map_batches(double, batch_format="pyarrow"))
        return total(rows.map_batches(lambda batch: batch | {"id": batch["id"] * 2}))

    return run


@job("waiting", "num_cpus=0.25")
def web_service(folder: Path) -> Run:
    """A slow web service, called with a whole CPU."""

    class Service(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            time.sleep(0.5)
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_: Any) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Service)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"

    def look_up(batch: Batch) -> Batch:
        with urllib.request.urlopen(f"{address}/{batch['id'][0]}") as reply:
            return {"id": batch["id"] + reply.status}

    return lambda cured: total(rows_in(80).map_batches(look_up, num_cpus=0.25 if cured else 1))


@job("over-request", "num_cpus=1")
def two_cpus_for_one_thread(folder: Path) -> Run:
    """num_cpus=2 for a function with one thread."""
    return lambda cured: total(rows_in(8).map_batches(pseudonymize, num_cpus=1 if cured else 2))


@job("over-request", "memory=3e8")
def most_of_the_memory(folder: Path) -> Run:
    """A memory request of most of the node."""
    most = 0.6 * ray.cluster_resources()["memory"]
    return lambda cured: total(rows_in(8).map_batches(pseudonymize, memory=3e8 if cured else most))


@job("function", "a set for the list")
def search_in_a_list(folder: Path) -> Run:
    """A function that searches a list for each row."""

    def run(cured: bool) -> int:
        blocked = (set if cured else list)(range(0, 90_000, 3))

        def flag(batch: Batch) -> Batch:
            return {"id": np.array([number in blocked for number in batch["id"].tolist()])}

        return total(rows_in(8, 30_000).map_batches(flag))

    return run


@job("starved", "ray.kill")
def forgotten_actor(folder: Path) -> Run:
    """An idle actor holds a CPU."""

    @ray.remote(num_cpus=1)
    class Cache:
        def size(self) -> int:
            return 0

    def run(cured: bool) -> int:
        cache = Cache.remote()
        ray.get(cache.size.remote())
        if cured:
            ray.kill(cache)
        return total(rows_in(16, 16_000).map_batches(pseudonymize))

    return run


@job("busy-machine", "the other program ended")
def another_program(folder: Path) -> Run:
    """Another program keeps a core busy."""

    def run(cured: bool) -> int:
        with subprocess.Popen([sys.executable, "-c", f"while {not cured}: pass"]) as other:
            try:
                return total(rows_in(16, 16_000).map_batches(pseudonymize))
            finally:
                other.kill()

    return run
