"""Real runs with a known bottleneck. The margins are wide, so a busy machine changes no verdict."""

import json
import threading
import time

import numpy as np
import pytest
import ray
from ray.util import placement_group, remove_placement_group

import feedbook

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("cluster", "warm_workers")]


@pytest.fixture(scope="module")
def warm_workers(cluster):
    ray.data.range(40, override_num_blocks=40).map(sleeper(0.1)).take_all()


def blocks(count):
    return ray.data.range(count * 10, override_num_blocks=count)


def sleeper(seconds, name="nap"):
    def function(batch):
        time.sleep(seconds)
        return batch

    function.__name__ = function.__qualname__ = name
    return function


def chain(dataset, *functions, **options):
    for function in functions:
        dataset = dataset.map_batches(function, batch_size=None, **options)
    return dataset


def verdict(report):
    return report.bottleneck.kind, report.bottleneck.name


def test_a_computing_function_in_a_fused_operator():
    def crunch(batch):
        end = time.process_time() + 0.3
        while time.process_time() < end:
            pass
        return {"id": np.repeat(batch["id"], 3)}

    report = feedbook.profile(chain(blocks(12), sleeper(0, "a"), crunch, sleeper(0.02, "b")))
    assert verdict(report) == ("operator", "MapBatches(crunch)"), report
    assert "computing" in report.bottleneck.sentence
    (operator,) = report.operators
    assert [(f.tasks, f.rows) for f in operator.functions] == [(12, 120)] * 2 + [(12, 360)] * 2
    assert operator.functions[2].cpu_s == pytest.approx(3.6, rel=0.2)
    assert operator.functions[3].cpu_s < 0.5
    assert json.loads(report.to_json()) == report.to_dict()


def test_a_waiting_row_function_before_another_operator():
    dataset = chain(blocks(12).map(sleeper(0.1, "fetch")), sleeper(0), num_cpus=0.5)
    report = feedbook.profile(dataset, lambda batch: time.sleep(0.01))
    assert verdict(report) == ("operator", "Map(fetch)"), report
    assert "waiting" in report.bottleneck.sentence


def test_a_small_actor_pool():
    class Model:
        def __call__(self, batch):
            time.sleep(0.3)
            return batch

    report = feedbook.profile(chain(blocks(12), Model, compute=ray.data.ActorPoolStrategy(size=1)))
    assert verdict(report) == ("operator", "MapBatches(Model)"), report
    assert "pool" in report.bottleneck.advice


def test_one_straggler():
    def uneven(batch):
        time.sleep(3 if 0 in batch["id"] else 0)
        return batch

    report = feedbook.profile(chain(blocks(12), uneven))
    assert verdict(report) == ("operator", "MapBatches(uneven)"), report
    assert report.operators[0].skew > 5 and "repartition" in report.bottleneck.advice


def test_a_slow_sink():
    class SlowSink(ray.data.Datasink):
        def write(self, blocks, ctx):
            list(blocks)
            time.sleep(0.4)

    report = feedbook.profile(blocks(12), write=lambda ds: ds.write_datasink(SlowSink()))
    assert verdict(report) == ("operator", "Write"), report


def test_a_slow_consumer_of_a_lazy_dataset():
    report = feedbook.profile(chain(blocks(6), sleeper(0.02)), sleeper(0.25), batch_size=5)
    assert verdict(report) == ("consumer", None), report
    assert report.consumer.batches == 12 and report.consumer.step_s >= 3


def test_work_materialized_earlier_is_not_blamed():
    dataset = chain(blocks(4), sleeper(0.6)).materialize()
    assert verdict(feedbook.profile(dataset.limit(30), sleeper(0.3))) == ("consumer", None)


def test_many_small_blocks():
    assert feedbook.profile(chain(blocks(400), sleeper(0))).bottleneck.kind == "overhead"


def test_many_small_batches():
    dataset = ray.data.range(20_000, override_num_blocks=2)
    report = feedbook.profile(dataset, lambda batch: None, batch_size=1)
    assert report.bottleneck.kind == "overhead" and "batch_size" in report.bottleneck.advice


@pytest.mark.parametrize(("cpus", "release_after_s"), [(2, 4), (1, None)])
def test_cpus_held_by_a_placement_group(cpus, release_after_s):
    group = placement_group([{"CPU": cpus}])
    ray.get(group.ready())
    if release_after_s:
        threading.Timer(release_after_s, remove_placement_group, [group]).start()
    report = feedbook.profile(chain(blocks(12), sleeper(0.05 if release_after_s else 0.35)))
    remove_placement_group(group)
    assert verdict(report) == ("starved", None), report


def test_a_tight_resource_limit():
    dataset = chain(blocks(12), sleeper(0.35))
    limits = ray.data.ExecutionResources.for_limits(cpu=1)
    dataset.context.execution_options.resource_limits = limits
    report = feedbook.profile(dataset)
    assert report.bottleneck.kind == "starved" and "resource_limits" in report.bottleneck.advice


def test_two_functions_that_wait_alike():
    report = feedbook.profile(chain(blocks(8), sleeper(0.2, "a"), sleeper(0.2, "b")))
    assert report.findings[0].cause == "waiting", report


def test_short_and_empty_jobs():
    for dataset in [blocks(2), ray.data.range(0), blocks(2).materialize()]:
        report = feedbook.profile(dataset)
        assert verdict(report) == ("none", None), report
        assert "Nothing dominates" in report.to_html()


def test_shuffles_and_unions_are_counted():
    report = feedbook.profile(blocks(2).union(blocks(2)).sort("id").random_shuffle())
    names = [operator.name for operator in report.operators]
    assert {"ReadRange", "ReadRange #2"} < set(names), report
    assert report.operators[-1].rows == 40


def test_a_failure_is_the_jobs_own_and_leaves_nothing_behind():
    dataset = blocks(4)
    with pytest.raises(ZeroDivisionError):
        feedbook.profile(dataset, lambda batch: 1 / 0)
    with pytest.raises(ray.exceptions.RayTaskError, match="nope"):
        feedbook.profile(dataset.map(lambda row: row["nope"]))
    assert "feedbook-sampler" not in [thread.name for thread in threading.enumerate()]
    assert dataset.context.custom_execution_callback_classes == []


def test_names_stay_text():
    report = feedbook.profile(chain(blocks(4), sleeper(0.5, "<img src=x>[red]\x1b[2J")))
    assert "&lt;img src=x&gt;" in report.to_html()
    assert "<img" not in report.to_html() + report._repr_html_()
    assert "[red]" in str(report) and "\x1b" not in str(report)
