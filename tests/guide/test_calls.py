"""Finding Ray Data's calls in a script, and the handbook's index of them."""

from pathlib import Path

import pytest
import yaml

from feedbook.guide.calls.directive import UNEXPLAINED, calls_by_reason, examples_by_call
from feedbook.guide.calls.finding import calls_in
from feedbook.guide.catalog import Guide, code_blocks

GUIDE = Guide(Path(__file__).parents[2])


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("rows.count()", {"Dataset.count"}),
        ("[1, 2].count(1); frame.sum(); 'rows.count()'  # rows.take(1)", set()),
        ("rows.to_pandas().sum()", {"Dataset.to_pandas"}),
        ("rows.groupby('id').sum()", {"Dataset.groupby", "GroupedData.sum"}),
        ("a, b = rows.split(2)\nb.show()", {"Dataset.split", "Dataset.show"}),
        ("def f(x):\n    return x.limit(1)\nf(rows).show()", {"Dataset.limit", "Dataset.show"}),
        (
            "for name, one in {'a': rows}.items():\n    one.show(); name.count('a')",
            {"Dataset.show"},
        ),
        ("ray.train.get_dataset_shard('a').iter_rows()", {"DataIterator.iter_rows"}),
        ("ray.data.read_audio('a').show()", {"ray.data.read_audio", "Dataset.show"}),
    ],
)
def test_a_method_counts_only_on_one_of_rays_objects(code, expected):
    assert calls_in(f"rows = ray.data.range(3)\n{code}") == {"ray.data.range", *expected}


def test_110_calls_have_an_example_and_each_of_the_others_a_reason():
    (block,) = (
        block
        for block in code_blocks(GUIDE.page("calls").read_text())
        if block.info == "{ray-calls}"
    )
    reasons, used = yaml.safe_load(block.content), set(examples_by_call(GUIDE.examples))
    assert len(used) >= 110
    listed = calls_by_reason(reasons, used)
    assert listed.get(UNEXPLAINED) is None
    assert listed == {reason: sorted(calls) for reason, calls in reasons.items()}
