"""Two ranks that hold one model between them get the same rows."""

import tempfile

import pyarrow as pa
import pyarrow.parquet as pq

import feedbook

# region Set-up: a Parquet file of the ids 0 to 7
folder = tempfile.mkdtemp()
pq.write_table(pa.table({"id": range(8)}), f"{folder}/ids.parquet")
# endregion

for rank in range(4):
    loader = feedbook.Loader(
        folder,
        global_batch_size=4,
        seed=0,
        ranks_per_replica=2,
        rank=rank,
        world_size=4,
    )
    print(f"rank {rank}:", [batch["id"].tolist() for batch in loader])
