"""Write to SQLite so that a retried task, or a whole rerun, changes nothing."""

import os
import sqlite3
import tempfile
from contextlib import closing

import ray
from ray.data import Datasink
from ray.data.block import BlockAccessor

CREATE = "create table if not exists scores (id integer primary key, score)"
UPSERT = "insert or replace into scores values (:id, :score)"


class Scores(Datasink):
    def __init__(self, path):
        self.path = os.path.abspath(path)

    def on_write_start(self, schema=None):  # once, on the driver
        with closing(sqlite3.connect(self.path)) as database:
            database.execute(CREATE)

    def write(self, blocks, ctx):  # in each task, as one transaction
        with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
            for block in blocks:
                rows = BlockAccessor.for_block(block).to_arrow().to_pylist()
                database.executemany(UPSERT, rows)

    def on_write_complete(self, write_result):  # once, on the driver
        tasks = len(write_result.write_returns)
        print(f"{tasks} tasks wrote {write_result.num_rows} rows")


file = f"{tempfile.mkdtemp()}/scores.db"
ids = ray.data.range(1000, override_num_blocks=4)
scores = ids.map(lambda row: {**row, "score": row["id"] / 2})
for _ in range(2):  # the whole job, twice
    scores.write_datasink(Scores(file))

with closing(sqlite3.connect(file)) as database:
    count, total = database.execute(
        "select count(*), sum(score) from scores"
    ).fetchone()
print(f"the table has {count} rows, whose scores add up to {total}")
