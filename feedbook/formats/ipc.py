"""Tables as bytes, in Arrow's stream format."""

import pyarrow as pa


def serialize(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def deserialize(data: pa.Buffer | bytes) -> pa.Table:
    return pa.ipc.open_stream(data).read_all()
