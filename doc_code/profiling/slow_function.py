"""Find the slow line inside a function."""

import re
import textwrap
from pydoc_data.topics import topics

import ray

import feedbook

# region Set-up: the paragraphs of Python's help topics, and 30,000 words to look for
paragraphs = [text for topic in topics.values() for text in topic.split("\n\n")]
texts = ray.data.from_items([{"text": text} for text in paragraphs[:400]])
texts = texts.repartition(8).materialize()
blocked = [f"word{number}" for number in range(30_000)]
# endregion


def count_blocked(batch):
    counts = []
    for text in batch["text"]:
        words = re.findall(r"\w+", text.lower())
        counts.append(sum(word in blocked for word in words))
    return {"blocked": counts}


report = feedbook.profile(texts.map_batches(count_blocked))
finding = next(one for one in report.findings if one.cause == "function")
for line in [finding.summary, *finding.evidence, finding.cure]:
    print(textwrap.fill(line, 88))

blocked = set(blocked)
cured = feedbook.profile(texts.map_batches(count_blocked))
print(f"\nWith a list: {report.wall_s:.1f} s. With a set: {cured.wall_s:.1f} s.")

# region Checks
assert "word in blocked" in finding.text, f"another line was blamed: {finding}"
before_s, after_s = (one.operators[-1].cpu_s for one in (report, cured))
assert before_s > 2 * after_s, f"tasks took {before_s:.1f} s, and then {after_s:.1f} s"
# endregion
