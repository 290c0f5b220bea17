"""Real jobs that run in other processes, hang or lose workers."""

import os
import pickle
import signal
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
import ray
from folder_helpers import write

import feedbook
from feedbook.profiling import Report

pytestmark = pytest.mark.usefixtures("cluster")


def causes(report):
    return [finding.cause for finding in report.findings]


def named(report, name):
    return next(work for op in report.operators for work in op.functions if work.name == name)


@contextmanager
def interrupted_at_its_alarm(capfd):
    """As by a user who presses Ctrl-C on reading it."""
    said, done = [], threading.Event()

    def wait_for_alarm():
        deadline = time.monotonic() + 90
        while "No progress" not in "".join(said) and time.monotonic() < deadline:
            if done.wait(0.2):
                return
            said.append(capfd.readouterr().err)
        os.kill(os.getpid(), signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=wait_for_alarm).start()
    try:
        with pytest.raises(KeyboardInterrupt), feedbook.Profiler(stall_s=2) as profiler:
            yield profiler
    finally:
        done.set()
        signal.signal(signal.SIGINT, before)
    assert "Cure:" in "".join(said) and profiler.report.ended_by == "KeyboardInterrupt"


def test_every_dataset_of_a_block_is_reported_with_its_calls_and_lines(tmp_path):
    def weigh(batch):
        return {"id": np.array([sum(range(300_000)) + n for n in batch["id"]])}

    other = ray.data.range(7)
    with feedbook.Profiler() as everything, feedbook.Profiler(other) as only_other:
        rows = ray.data.range(160, override_num_blocks=4).map_batches(weigh, batch_size=20)
        rows.count()
        rows.write_parquet(tmp_path / "out")
        other.take_all()
    report = everything.report
    assert [one.call for one in report.datasets] == ["count", "write_parquet", "take_all"]
    assert [op.rows for op in only_other.report.operators] == [7]
    work = named(report, "MapBatches(weigh)")
    assert work.rows_in / work.calls == 20
    (line, *_) = report.to_dict()["lines"]["MapBatches(weigh)"]
    assert (line["file"], line["line"]) == (__file__, weigh.__code__.co_firstlineno + 1)
    (tmp_path / "report.json").write_text(report.to_json())
    assert str(Report.load(tmp_path / "report.json")) == str(report)
    assert b"feedbook" not in pickle.dumps(other.iterator())


def test_a_split_is_seen_through_even_if_it_is_older_than_the_profiler():
    @ray.remote(num_cpus=0)
    def consume(shard, pause_s):
        return [time.sleep(pause_s) for _ in shard.iter_batches(batch_size=10)]

    shards = ray.data.range(80).map(lambda row: row).streaming_split(2, equal=True)
    with feedbook.Profiler() as profiler:
        ray.get([consume.remote(shard, 0.3 * n) for n, shard in enumerate(shards)])
    quick, slow = profiler.report.consumers
    assert (quick.name, quick.batches, slow.name, slow.batches) == ("worker 0", 4, "worker 1", 4)
    assert slow.step_s >= 1.2 > quick.step_s and quick.wait_s > 0
    assert named(profiler.report, "Map(<lambda>)").rows == 80


def test_a_loader_reports_its_reading_transform_and_waiting(tmp_path):
    def fetch(batch, rng):
        time.sleep(0.15)
        return batch

    write(tmp_path / "a.parquet", {}, id=range(80))
    loader = feedbook.Loader(tmp_path, global_batch_size=4, seed=0, transform=fetch, workers=2)
    report = feedbook.profile(loader)
    read, _, transform = report.operators
    assert (read.name, transform.name, transform.tasks) == ("Loader: read", "Loader: transform", 20)
    assert transform.wall_s >= 3 and report.consumer.batches == 20
    assert causes(report) == ["waiting"] and "workers=8" in report.findings[0].cure


def test_a_failed_job_has_a_report():
    with pytest.raises(ray.exceptions.RayTaskError) as raised:
        feedbook.profile(ray.data.range(4).map(lambda row: row["nope"]))
    assert "nope" in raised.value.report.ended_by
    assert "The job did not finish" in raised.value.__notes__[-1]


def test_a_request_that_no_node_can_meet(capfd):
    def embed(batch):
        return batch

    with interrupted_at_its_alarm(capfd) as profiler:
        ray.data.range(4).map_batches(embed, num_gpus=1, batch_size=2).take_all()
    first = profiler.report.findings[0]
    assert "MapBatches(embed) asks for 1 GPU, and the largest node has 0 GPU" in first.text
    assert "In map_batches(embed), pass num_gpus=0" in first.cure
    assert profiler.report.bottleneck.kind == "starved"


@pytest.mark.slow
def test_actors_that_hold_every_cpu(capfd):
    @ray.remote(num_cpus=1)
    class Server:
        pass

    servers = [Server.remote() for _ in range(2)]
    ray.get([server.__ray_ready__.remote() for server in servers])
    with interrupted_at_its_alarm(capfd) as profiler:
        ray.data.range(4).take_all()
    for server in servers:
        ray.kill(server)
    first = profiler.report.findings[0]
    assert first.cause == "starved" and "ReadRange asks for 1 CPU" in first.text
    assert "2 CPU by 2 actors" in first.text and "Server" in first.cure


@pytest.mark.slow
def test_a_consumer_that_never_arrives(capfd):
    with interrupted_at_its_alarm(capfd) as profiler:
        shards = ray.data.range(4).streaming_split(3)
        list(shards[1].iter_rows())
    assert "waits for consumer 0, 2" in profiler.report.findings[0].text


@pytest.mark.slow
def test_a_function_that_never_returns(capfd):
    def ask(batch):
        threading.Event().wait(40)
        return batch

    with interrupted_at_its_alarm(capfd) as profiler:
        ray.data.range(1).map_batches(ask).take_all()
    first = profiler.report.findings[0]
    assert first.cause == "stuck" and f"py:{ask.__code__.co_firstlineno + 1}, in ask" in first.text


@pytest.mark.slow
def test_a_killed_worker_is_reported_with_its_function_and_heap(tmp_path, capfd):
    def inflate(batch):
        if not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            held = np.ones(600_000_000, np.uint8)
            time.sleep(0.5)
            os.kill(os.getpid(), signal.SIGKILL)  # As the kernel does.
            del held
        return batch

    report = feedbook.profile(ray.data.range(8, override_num_blocks=1).map_batches(inflate))
    first = report.findings[0]
    assert (first.cause, first.name) == ("out-of-memory", "MapBatches(inflate)")
    assert 600 < float(first.text.split("had reached ")[1].split(" MB")[0]) < 1000
    assert "batch_size=2" in first.cure
