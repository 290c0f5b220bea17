"""If one of these fails after a Ray upgrade, feedbook/ray_private needs to follow Ray."""

import pickle
import re
import sys
from pathlib import Path

import pyarrow as pa
import pytest
import ray

import feedbook
from feedbook import ray_private


def test_no_other_module_imports_a_private_name():
    modules = Path(feedbook.__file__).parent.rglob("*.py")
    users = {m.parent.name for m in modules if re.search(r"\bray(\.\w+)*\._[a-z]", m.read_text())}
    assert users <= {"ray_private", "probe"}


def test_blocks_can_be_streamed_and_regrouped(cluster):
    source = ray.data.range(40, override_num_blocks=4)
    assert ray_private.estimate_size(source) == (4, 320)
    context = source.context.copy()
    context.execution_options.preserve_order = True
    blocks = list(ray_private.stream_blocks(ray_private.with_context(source, context)))
    assert [(block.rows, block.bytes) for block in blocks] == [(10, 80)] * 4
    assert ray_private.dataset_of(blocks[2:], context).min("id") == 20


def test_an_execution_can_be_watched(cluster):
    dataset, seen = ray.data.range(40, override_num_blocks=4), []
    with ray_private.ExecutionHook(dataset.context, seen.append) as hook:
        dataset.take_all()
    assert len(seen) == 1 and b"feedbook" not in pickle.dumps(hook)
    assert ray_private.spilled_bytes() == 0


def test_rebatching():
    blocks = [pa.table({"x": range(5)})] * 2
    assert [len(batch) for batch in ray_private.rebatch(blocks, 4, False)] == [4, 4, 2]


def test_a_name_that_ray_has_dropped_costs_only_its_own_feature(cluster, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray.data._internal.batcher", None)
    monkeypatch.setitem(sys.modules, "ray.data._internal.logical.optimizers", None)
    with pytest.raises(ValueError, match=r"Pipeline\.iter_batches does not .* 2\.52 to 2\.61"):
        list(ray_private.rebatch([], 4, False))
    monkeypatch.delitem(sys.modules, "ray.data._internal.batcher")
    profiler = feedbook.Profiler()
    with profiler:
        monkeypatch.undo()  # Ray's own code must find it again.
        rows = ray.data.range(40, override_num_blocks=4).take_all()
    assert [operator.rows for operator in profiler.report.operators] == [len(rows)]
    assert "Each function's time" in " ".join(str(profiler.report).split())
