"""What is left of a value after a trip through each kind of file."""

# Needs Ray 2.60, for `write_orc`.

import tempfile
from datetime import UTC, datetime

import fastavro
import pyarrow as pa
import ray

row = {"zip": "00501", "share": 1 / 3, "time": datetime(2013, 1, 1, tzinfo=UTC)}
dataset = ray.data.from_arrow(pa.Table.from_pylist([row]))
folder = tempfile.mkdtemp()

dataset.write_parquet(f"{folder}/parquet")
dataset.write_orc(f"{folder}/orc")
dataset.write_csv(f"{folder}/csv")
dataset.write_json(f"{folder}/json")

# region Ray has no writer for Avro, so fastavro writes that file
time = {"type": "long", "logicalType": "timestamp-micros"}
types = {"zip": "string", "share": "double", "time": time}
fields = [{"name": name, "type": kind} for name, kind in types.items()]
with open(f"{folder}/rows.avro", "wb") as file:
    fastavro.writer(file, {"type": "record", "name": "row", "fields": fields}, [row])
# endregion

returned = {
    "Parquet": ray.data.read_parquet(f"{folder}/parquet"),
    "ORC": ray.data.read_orc(f"{folder}/orc"),
    "Avro": ray.data.read_avro(f"{folder}/rows.avro"),
    "CSV": ray.data.read_csv(f"{folder}/csv"),
    "JSON": ray.data.read_json(f"{folder}/json"),
}
for name, rows in returned.items():
    (back,) = rows.take(1)
    print(f"{name:8} {back['zip']!r:8} {back['share']!r:19} {back['time']}")
