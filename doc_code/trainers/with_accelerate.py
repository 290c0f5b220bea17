"""Accelerate and torch.distributed.checkpoint each save the loader's position."""

import tempfile

import pyarrow as pa
import pyarrow.parquet as pq
import torch.distributed.checkpoint as dcp
from accelerate import Accelerator

import feedbook

# region Set-up: a Parquet file of the ids 0 to 11
folder = tempfile.mkdtemp()
pq.write_table(pa.table({"id": range(12)}), f"{folder}/ids.parquet")
# endregion


def new_loader():
    return feedbook.Loader(f"{folder}/ids.parquet", global_batch_size=3, seed=0)


def rest_of(loader):
    return [batch["id"].tolist() for batch in loader]


accelerator, loader = Accelerator(cpu=True), new_loader()
accelerator.register_for_checkpointing(loader)
next(iter(loader))  # One step of training.
accelerator.save_state(f"{folder}/accelerate")
dcp.save({"loader": loader}, checkpoint_id=f"{folder}/dcp")
print("unbroken:  ", rest_of(loader))

accelerator, loader = Accelerator(cpu=True), new_loader()
accelerator.register_for_checkpointing(loader)
accelerator.load_state(f"{folder}/accelerate")
print("Accelerate:", rest_of(loader))

loader = new_loader()
dcp.load({"loader": loader}, checkpoint_id=f"{folder}/dcp")
print("dcp:       ", rest_of(loader))
