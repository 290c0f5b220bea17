"""A Delta table gives its current rows, and a saved state stays with its version."""

import tempfile

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

import feedbook

table = tempfile.mkdtemp()
write_deltalake(table, pa.table({"id": range(6)}))
DeltaTable(table).delete("id < 2")


def new_loader():
    return feedbook.Loader(table, global_batch_size=2, seed=0)


def ids(loader):
    return sorted(int(number) for batch in loader for number in batch["id"])


state = new_loader().state_dict()
print("after the delete:", ids(new_loader()))

write_deltalake(table, pa.table({"id": [100]}), mode="append")
print("after the append:", ids(new_loader()))

resumed = new_loader()
resumed.load_state_dict(state)
print(f"resumed at version {state['delta_version']}:", ids(resumed))
