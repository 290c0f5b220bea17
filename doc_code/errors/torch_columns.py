"""Strings and lists of unequal lengths need a collate_fn to become tensors."""

import textwrap

import ray
import torch
from torch.nn.utils.rnn import pad_sequence

rows = [{"label": "cat", "tokens": [5, 6, 7]}, {"label": "dog", "tokens": [8]}]
dataset = ray.data.from_items(rows, override_num_blocks=1)

for column in ("tokens", "label"):
    try:
        list(dataset.select_columns([column]).iter_torch_batches())
    except (RuntimeError, TypeError) as error:
        print(f"# column {column}")
        print(textwrap.fill(f"{type(error).__name__}: {error}", 88), end="\n\n")


def collate(batch):
    tokens = [torch.tensor(row) for row in batch["tokens"]]
    labels = [["cat", "dog"].index(name) for name in batch["label"]]
    return {
        "tokens": pad_sequence(tokens, batch_first=True),
        "label": torch.tensor(labels),
    }


for batch in dataset.iter_torch_batches(collate_fn=collate):
    print("cured:", {name: tensor.tolist() for name, tensor in batch.items()})
