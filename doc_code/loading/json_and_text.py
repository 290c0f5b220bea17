"""JSON Lines keeps its nesting, and text comes a line to a row."""

import gzip
import tempfile
from pathlib import Path

import ray

# region Set-up: one folder with events.jsonl.gz and a three-line notes.txt
folder = Path(tempfile.mkdtemp())
lines = b'{"user": {"id": 1}, "tags": ["a", "b"]}\n{"user": {"id": 2}, "tags": []}\n'
(folder / "events.jsonl.gz").write_bytes(gzip.compress(lines))
(folder / "notes.txt").write_text("first line\n\nthird line\n")
# endregion

events = ray.data.read_json(str(folder))
print("JSON:", events.take_all())

notes = str(folder / "notes.txt")
print("text:", ray.data.read_text(notes).take_all())
every_line = ray.data.read_text(notes, drop_empty_lines=False)
print("with empty lines:", [row["text"] for row in every_line.take_all()])
