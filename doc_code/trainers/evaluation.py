"""Four ranks evaluate ten rows: no batch is empty, and each row counts once."""

import tempfile

import pyarrow as pa
import pyarrow.parquet as pq

import feedbook

# region Set-up: a Parquet file of the ids 0 to 9
folder = tempfile.mkdtemp()
pq.write_table(pa.table({"id": range(10)}), f"{folder}/ids.parquet")
# endregion

counted = []
for rank in range(4):  # In a job, each process has one of these.
    loader = feedbook.Loader(
        folder,
        global_batch_size=8,
        seed=0,
        shuffle=False,
        pad_last=True,
        rank=rank,
        world_size=4,
    )
    for batch in loader:
        counted += batch["id"][~batch["is_padding"]].tolist()
    print(f"rank {rank}, last batch: {batch['id']}, is_padding {batch['is_padding']}")

print("counted:", sorted(map(int, counted)))
