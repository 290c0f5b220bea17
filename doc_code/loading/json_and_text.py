"""JSON Lines keeps its nesting, and text comes a line to a row."""

import gzip
import tempfile
from pathlib import Path

import ray

folder = Path(tempfile.mkdtemp())
(folder / "events.jsonl.gz").write_bytes(
    gzip.compress(b'{"user": {"id": 1}, "tags": ["a", "b"]}\n{"user": {"id": 2}, "tags": []}\n')
)
(folder / "notes.txt").write_text("first line\n\nthird line\n")

print(ray.data.read_json(str(folder)).take_all())
print(ray.data.read_text(str(folder / "notes.txt")).take_all())
print(ray.data.read_text(str(folder / "notes.txt"), drop_empty_lines=False).count(), "lines in all")
