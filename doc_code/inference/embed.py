"""Embed text files with a pretrained model, set bad files aside and check the result."""

import importlib
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import ray
import torch
from ray.data.expressions import col
from transformers import AutoModel, AutoTokenizer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"

inputs, outputs = Path(tempfile.mkdtemp()), tempfile.mkdtemp()
for name in ["argparse", "calendar", "csv", "fractions", "gzip", "heapq", "random", "smtplib"]:
    (inputs / name).write_text(importlib.import_module(name).__doc__)
(inputs / "scan").write_bytes(b"\xff\xd8\xff")


def decode(row):
    found = {"name": Path(row["path"]).name, "text": "", "error": ""}
    try:
        return found | {"text": row["bytes"].decode()}
    except UnicodeDecodeError as error:
        return found | {"error": error.reason}


class Embed:
    def __init__(self):
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.tokenizer = AutoTokenizer.from_pretrained(MODEL)
        self.model = AutoModel.from_pretrained(MODEL).to(self.device)

    def vectors(self, texts):
        tokens = self.tokenizer(
            texts, padding=True, truncation=True, max_length=128, return_tensors="pt"
        )
        with torch.inference_mode():
            states = self.model(**tokens.to(self.device)).last_hidden_state
        summed = (states * tokens["attention_mask"].unsqueeze(-1)).sum(1)
        return torch.nn.functional.normalize(summed).cpu().numpy()

    def __call__(self, batch):
        vectors, errors = self.vectors(batch["text"].to_pylist()), batch["error"].to_pylist()
        kept = [None if error else vector for vector, error in zip(vectors, errors, strict=True)]
        return batch.append_column("vector", pa.array(kept, pa.list_(pa.float32())))


files = ray.data.read_binary_files(str(inputs), include_paths=True).map(decode)
gpus = int(ray.cluster_resources().get("GPU", 0))
pool = {"compute": ray.data.ActorPoolStrategy(size=gpus or 1), "num_gpus": 1 if gpus else 0}
files.map_batches(Embed, batch_size=4, batch_format="pyarrow", **pool).write_parquet(outputs)

stored = ray.data.read_parquet(outputs)
good = stored.filter(expr=col("error") == "").take_all()
bad = stored.filter(expr=col("error") != "").take_all()
print(len(good), "embedded. Set aside:", [(row["name"], row["error"]) for row in bad])

local, vectors = Embed(), np.array([row["vector"] for row in good])
alone = np.concatenate([local.vectors([row["text"]]) for row in good])
print("same as one at a time without Ray:", np.allclose(vectors, alone, atol=1e-3))
for question in ["send an email", "compress a file", "parse command-line flags"]:
    print(f"{question}: {good[np.argmax(vectors @ local.vectors([question])[0])]['name']}")
