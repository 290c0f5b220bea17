"""The ranks' batches join to one sequence, and a small state continues it."""

import json
import tempfile

import pyarrow as pa
import pyarrow.parquet as pq

import feedbook

folder = tempfile.mkdtemp()
pq.write_table(pa.table({"id": range(14)}), f"{folder}/rows.parquet", row_group_size=2)


def make(rank, world_size):
    return feedbook.Loader(folder, global_batch_size=6, seed=0, rank=rank, world_size=world_size)


print("alone:      ", [batch["id"].tolist() for batch in make(0, 1)])

loader = make(0, 2)
next(iter(loader))
saved = json.dumps(loader.state_dict())
print(f"saved after one step on 2 ranks, in {len(saved)} bytes")

for rank in range(3):
    loader = make(rank, 3)
    loader.load_state_dict(json.loads(saved))
    print(f"rank {rank} of 3:", [batch["id"].tolist() for batch in loader])
