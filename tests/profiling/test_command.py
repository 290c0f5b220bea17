"""`feedbook profile` on scripts that know nothing of it."""

import json
import os
import re
import signal
import subprocess
import sys
import time

import pytest

COMMAND = [sys.executable, "-m", "feedbook", "profile"]
START = "import ray\nray.init(address='local', num_cpus=2, include_dashboard=False)\n"


def profile(folder, script, *arguments, under=(), **options):
    (folder / "job.py").write_text(script)
    command = [*under, *COMMAND, "--json", "out/report.json", "job.py", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)
    return done, json.loads((folder / "out" / "report.json").read_text())


def interrupted_at_its_alarm(folder, script):
    (folder / "job.py").write_text(script)
    command = [
        "env",
        "--default-signal=INT",
        *COMMAND,
        "--stall",
        "8",
        "--json",
        "r.json",
        "job.py",
    ]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        deadline = time.monotonic() + 120
        while not (folder / "r.json").exists() and time.monotonic() < deadline:
            time.sleep(0.2)
        alarm = json.loads((folder / "r.json").read_text())
        process.send_signal(signal.SIGTERM)
        assert "No progress for" in process.communicate(timeout=90)[1]
    return alarm["findings"][0]


@pytest.mark.parametrize(("ending", "code"), [("", 0), ("sys.exit(7)", 7), ("1 / 0", 1)])
def test_the_script_behaves_as_it_does_alone(tmp_path, ending, code):
    (tmp_path / "helper.py").write_text("")
    script = "import sys, helper\nprint(sys.argv, __name__, {'numpy', 'ray'} & set(sys.modules))\n"
    done, report = profile(tmp_path, script + ending, "--html", "x", "-h")
    alone = [sys.executable, "job.py", "--html", "x", "-h"]
    plain = subprocess.run(alone, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (plain.returncode, plain.stdout) == (code, done.stdout)
    assert done.stderr.startswith(plain.stderr) and "Nothing was observed" in done.stderr
    assert bool(report["ended_by"]) == bool(code)


def test_a_missing_script_gets_one_line(tmp_path):
    done = subprocess.run([*COMMAND, "nope.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "feedbook: There is no script nope.py.\n")


@pytest.mark.slow
def test_a_plain_ray_init_stays_on_loopback_and_the_workers_keep_their_home(tmp_path):
    script = """
import os, ray
print(ray.data.range(1).map(lambda row: {"home": os.environ["HOME"]}).take_all()[0]["home"])
ray.shutdown()
"""
    own = {name: value for name, value in os.environ.items() if "WINDOWS_OR_OSX" not in name}
    strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect", "-o", "trace"]
    done, report = profile(tmp_path, script, under=strace, env=own | {"HOME": str(tmp_path)})
    assert done.stdout == f"{tmp_path}\n" and report["operators"][0]["rows"] == 1
    trace = (tmp_path / "trace").read_text()
    addresses = set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', trace))
    assert addresses and addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


@pytest.mark.slow
def test_each_worker_of_ray_train_has_its_wait(tmp_path):
    script = f"""{START}
import time, ray.train, ray.train.torch
def loop():
    for batch in ray.train.get_dataset_shard("train").iter_torch_batches(batch_size=50):
        time.sleep(0.01)
def augment(batch):
    time.sleep(0.3)
    return batch
ray.train.torch.TorchTrainer(
    loop,
    datasets={{"train": ray.data.range(800, override_num_blocks=16).map_batches(augment)}},
    scaling_config=ray.train.ScalingConfig(num_workers=2, resources_per_worker={{"CPU": 0.5}}),
    run_config=ray.train.RunConfig(storage_path={str(tmp_path)!r}),
).fit()
"""
    done, report = profile(tmp_path, script)
    assert done.returncode == 0, done.stderr
    assert [(one["name"], one["batches"]) for one in report["consumers"]] == [
        ("worker 0", 8),
        ("worker 1", 8),
    ]
    assert all(one["wait_s"] > 3 for one in report["consumers"])
    assert "MapBatches(augment)" in [finding["name"] for finding in report["findings"]]


@pytest.mark.slow
def test_trials_that_hold_every_cpu(tmp_path):
    script = f"""{START}
import time
from ray import tune
def trial(config):
    while ray.available_resources().get("CPU"):
        time.sleep(0.1)
    ray.data.range(4).take_all()
settings = tune.RunConfig(storage_path={str(tmp_path)!r}, verbose=0)
tune.Tuner(trial, tune_config=tune.TuneConfig(num_samples=2), run_config=settings).fit()
"""
    first = interrupted_at_its_alarm(tmp_path, script)
    assert "2 CPU by 2 trials of Ray Tune" in first["text"]
    assert "max_concurrent_trials=1" in first["cure"]


@pytest.mark.slow
def test_a_worker_that_ray_kills_for_memory(tmp_path):
    script = f"""
import os, time, numpy as np, psutil
memory = psutil.virtual_memory()
os.environ["RAY_memory_usage_threshold"] = str(1 - (memory.available - 3e9) / memory.total)
{START}
def inflate(batch):
    held = []
    while len(held) < 45:
        held.append(np.ones(100_000_000, np.uint8))
        time.sleep(0.1)
    return batch
ray.data.range(8, override_num_blocks=1).map_batches(inflate, max_retries=0).take_all()
"""
    done, report = profile(tmp_path, script)
    first = report["findings"][0]
    assert done.returncode == 1 and "OutOfMemoryError" in report["ended_by"]
    assert "Ray killed a worker for using too much memory in map_batches(inflate)" in first["text"]
    assert re.search(r"had reached [\d.]+ GB", first["text"])
