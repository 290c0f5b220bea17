"""A batch is padded to its longest text, and the model pays for the padding."""

import argparse
import time

import ray
import torch
from transformers import AutoModel, AutoTokenizer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"

# region Set-up: load the model, and make 64 texts of which every eighth is long
tokenizer, model = (
    AutoTokenizer.from_pretrained(MODEL),
    AutoModel.from_pretrained(MODEL),
)
texts = [argparse.__doc__ if n % 8 == 0 else f"open file {n}" for n in range(64)]
rows = [{"text": text, "length": len(text)} for text in texts]
dataset = ray.data.from_items(rows, override_num_blocks=1)

# On one thread, its CPU time is the model's work, however busy the machine is.
threads = torch.get_num_threads()
torch.set_num_threads(1)
model(**tokenizer(["warm up"], return_tensors="pt"))
# endregion


def run(label, dataset, batch_size, max_length):
    sizes, seconds = [], 0
    for batch in dataset.iter_batches(batch_size=batch_size):
        tokens = tokenizer(
            list(batch["text"]),
            padding=True,
            truncation=True,
            max_length=max_length,
            return_tensors="pt",
        )
        began = time.thread_time()
        with torch.inference_mode():
            model(**tokens)
        seconds += time.thread_time() - began
        sizes.append(tokens["input_ids"].numel())
    print(f"{label:22} {sum(sizes):6,} {max(sizes):14,} {seconds:9.2f} s")
    return seconds


print(f"{'':22} tokens  largest batch  model time")
padded = run("batches of 8", dataset, 8, 96)
by_length = run("sorted by length", dataset.sort("length"), 8, 96)
truncated = run("unsorted, cut to 16", dataset, 8, 16)

# region Checks
torch.set_num_threads(threads)
assert padded > 2 * by_length, f"{padded:.2f} s unsorted, {by_length:.2f} s sorted"
assert padded > 2 * truncated, f"{padded:.2f} s whole, {truncated:.2f} s truncated"
# endregion
