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


for size in (1, 8, 64):
    work = [
        sum(row["tokens"] for row in rows.map_batches(padded, batch_size=size).take_all())
        / lengths.sum()
        for rows in (dataset, dataset.sort("data"))
    ]
    print(f"batches of {size:2}: {work[0]:.0f} times the real tokens, {work[1]:.0f} if sorted")
