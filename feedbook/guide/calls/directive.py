"""The directive that writes the index."""

from collections import defaultdict
from html import escape
from itertools import groupby
from pathlib import Path

import yaml
from docutils import nodes
from sphinx.util.docutils import SphinxDirective

from feedbook.guide.calls.finding import calls_in
from feedbook.guide.calls.public import public_calls
from feedbook.guide.catalog import Example, Guide

UNEXPLAINED = "This release of Ray has calls that the guide does not know."
_SHOWN = 4  # More examples than this go behind a fold.


def examples_by_call(examples: list[Example]) -> dict[str, list[Example]]:
    """Those with the fewest calls come first, as they show each of them most plainly."""
    calls = {example: calls_in(example.source) for example in examples}
    found = defaultdict(list)
    for example in sorted(examples, key=lambda example: len(calls[example])):
        for call in calls[example]:
            found[call].append(example)
    return {call: found[call] for call in public_calls() if call in found}


def calls_by_reason(reasons: dict[str, list[str]], used: set[str]) -> dict[str, list[str]]:
    """Each call of the installed Ray that no example makes, under its reason."""
    unused = [call for call in public_calls() if call not in used]
    reason_of = {call: reason for reason, calls in reasons.items() for call in calls}
    grouped: dict[str, list[str]] = {reason: [] for reason in [*reasons, UNEXPLAINED]}
    for call in unused:
        grouped[reason_of.get(call, UNEXPLAINED)].append(call)
    return {reason: calls for reason, calls in grouped.items() if calls}


class RayCalls(SphinxDirective):
    """The content is YAML that maps each reason to the calls that it leaves without an example."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        used = examples_by_call(Guide(Path(self.env.srcdir).parent).examples)
        unused = calls_by_reason(yaml.safe_load("\n".join(self.content)) or {}, set(used))
        total = f"The examples make {len(used)} of Ray Data's {len(public_calls())} public calls."
        parts: list[nodes.Node] = [nodes.paragraph(text=total)]
        by_owner = {owner: list(calls) for owner, calls in groupby(used, key=_owner)}
        for owner in sorted(by_owner, key=lambda name: (not name.islower(), len(name))):
            entries = "".join(_entry(call, used[call]) for call in by_owner[owner])
            parts.append(_section(owner, f"<dl>{entries}</dl>"))
        reasons = "".join(_reason(reason, calls) for reason, calls in unused.items())
        return [*parts, _section("Without an example", f"<ul>{reasons}</ul>")]


def _section(title: str, html: str) -> nodes.section:
    content = nodes.title(text=title), nodes.raw("", html, format="html")
    return nodes.section("", *content, ids=[nodes.make_id(title)], classes=["calls"])


def _owner(call: str) -> str:
    return call.rpartition(".")[0]


def _entry(call: str, examples: list[Example]) -> str:
    links = [
        f'<a href="{example.page.stem}.html#{example.anchor}">{escape(example.name)}</a>'
        for example in examples
    ]
    shown, folded = " ".join(links[:_SHOWN]), " ".join(links[_SHOWN:])
    if folded:
        shown += f"<details><summary>{len(links) - _SHOWN} more</summary>{folded}</details>"
    return f'<dt id="{call}"><code>{call.rpartition(".")[2]}</code></dt><dd>{shown}</dd>'


def _reason(reason: str, calls: list[str]) -> str:
    names = ", ".join(f'<code id="{call}">{call}</code>' for call in calls)
    return f"<li>{escape(reason)} {names}</li>"
