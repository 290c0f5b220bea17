"""A batch is padded to its longest text, so larger batches can mean more work."""

import numpy as np
import ray
from sklearn import datasets
from tokenizers import Tokenizer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"

tokenizer = Tokenizer.from_pretrained(MODEL)
tokenizer.no_padding()
loaders = [datasets.load_digits, datasets.load_iris, datasets.load_wine, datasets.load_diabetes]
texts = [part for load in loaders for part in load().DESCR.split("\n\n")] * 8
lengths = np.array([len(encoding) for encoding in tokenizer.encode_batch(texts)])
dataset = ray.data.from_numpy(lengths)


def padded(batch):
    return {"tokens": [len(batch["data"]) * batch["data"].max()]}


def work(rows, size):
    batches = rows.map_batches(padded, batch_size=size).take_all()
    return f"{sum(batch['tokens'] for batch in batches) / lengths.sum():.0f}x"


for size in (1, 8, 64):
    as_found, by_length = work(dataset, size), work(dataset.sort("data"), size)
    print(f"batches of {size:2}: {as_found} the real tokens, {by_length} if sorted")
