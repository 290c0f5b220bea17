"""Read a SQLite table in parallel, one range of row ids to a task."""

import os
import sqlite3
import tempfile
from contextlib import closing
from functools import partial

import pyarrow as pa
import ray
from ray.data import Datasource, ReadTask
from ray.data.block import BlockMetadata


def query(path, sql, *values):
    with closing(sqlite3.connect(path)) as database, database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(sql, values)]


class Orders(Datasource):
    def __init__(self, path):
        super().__init__()
        self.path = os.path.abspath(path)

    def estimate_inmemory_data_size(self):
        return os.path.getsize(self.path)

    def get_read_tasks(self, parallelism, per_task_row_limit=None, data_context=None):
        last = query(self.path, "select max(rowid) as last from orders")[0]["last"] or 0
        step = last // parallelism + 1
        about = BlockMetadata(num_rows=None, size_bytes=None, exec_stats=None, input_files=None)
        return [ReadTask(partial(self.read, n, n + step), about) for n in range(0, last + 1, step)]

    def read(self, start, stop):
        sql = "select * from orders where rowid >= ? and rowid < ?"
        yield pa.Table.from_pylist(query(self.path, sql, start, stop))


file = f"{tempfile.mkdtemp()}/shop.db"
with closing(sqlite3.connect(file)) as database, database:
    database.execute("create table orders (id integer primary key, cents integer)")
    database.executemany("insert into orders values (?, ?)", [(n, n % 100) for n in range(10_000)])
    database.execute("delete from orders where id % 10 = 0")

orders = ray.data.read_datasource(Orders(file), override_num_blocks=4).materialize()
print(f"Ray: {orders.count()} rows in {orders.num_blocks()} blocks, {orders.sum('cents')} cents")
print("SQLite:", query(file, "select count(*) as rows, sum(cents) as cents from orders")[0])
