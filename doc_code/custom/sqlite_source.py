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

# region Set-up: a table of 10,000 orders, of which every tenth is deleted
file = f"{tempfile.mkdtemp()}/shop.db"
with closing(sqlite3.connect(file)) as database, database:
    database.execute("create table orders (id integer primary key, cents integer)")
    values = [(n, n % 100) for n in range(10_000)]
    database.executemany("insert into orders values (?, ?)", values)
    database.execute("delete from orders where id % 10 = 0")
# endregion


def query(path, sql, *values):
    with closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(sql, values)]


class Orders(Datasource):
    def __init__(self, path):
        super().__init__()
        self.path = os.path.abspath(path)

    def estimate_inmemory_data_size(self):  # in bytes, or None
        return os.path.getsize(self.path)

    def get_read_tasks(self, parallelism, per_task_row_limit=None, data_context=None):
        (found,) = query(self.path, "select max(rowid) as last from orders")
        last = found["last"] or 0
        step = last // parallelism + 1
        unknown = BlockMetadata(
            num_rows=None, size_bytes=None, exec_stats=None, input_files=None
        )
        return [
            ReadTask(partial(self.read, start, start + step), unknown)
            for start in range(0, last + 1, step)
        ]

    def read(self, start, stop):  # runs in a worker
        sql = "select * from orders where rowid >= ? and rowid < ?"
        yield pa.Table.from_pylist(query(self.path, sql, start, stop))


orders = ray.data.read_datasource(Orders(file), override_num_blocks=4).materialize()
cents = sum(row["cents"] for row in orders.iter_rows())
print(f"Ray:    {orders.count()} rows, {cents} cents, {orders.num_blocks()} blocks")

(truth,) = query(file, "select count(*) as rows, sum(cents) as cents from orders")
print(f"SQLite: {truth['rows']} rows, {truth['cents']} cents")
