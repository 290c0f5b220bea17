"""Change, multiply and drop rows with map, flat_map and filter."""

import ray

lines = ray.data.from_items([{"text": "Feed the Model"}, {"text": "mind the GAP"}])

lowered = lines.map(lambda row: {"text": row["text"].lower()})
words = lowered.flat_map(lambda row: [{"word": word} for word in row["text"].split()])
content = words.filter(lambda row: row["word"] != "the")

print("map:     ", sorted(row["text"] for row in lowered.take_all()))
print("flat_map:", sorted(row["word"] for row in words.take_all()))
print("filter:  ", sorted(row["word"] for row in content.take_all()))
