"""Behind DataLoader workers each row comes once, and torchdata saves the position."""

import tempfile

import pyarrow as pa
import pyarrow.parquet as pq
from torchdata.stateful_dataloader import StatefulDataLoader

import feedbook

# region Set-up: a Parquet file of the ids 0 to 11
folder = tempfile.mkdtemp()
pq.write_table(pa.table({"id": range(12)}), f"{folder}/ids.parquet")
# endregion


def new_dataloader():
    loader = feedbook.Loader(folder, global_batch_size=3, seed=0)
    return StatefulDataLoader(loader.as_dataset(), batch_size=None, num_workers=2)


dataloader = new_dataloader()
for epoch in range(2):
    seen = []
    for batch in dataloader:
        seen.append(batch["id"].tolist())
        if (epoch, len(seen)) == (1, 1):
            saved = dataloader.state_dict()
    print(f"epoch {epoch}:", seen)

resumed = new_dataloader()
resumed.load_state_dict(saved)
print("resumed after the first batch of epoch 1:", [b["id"].tolist() for b in resumed])
