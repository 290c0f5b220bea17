import json
import subprocess
import sys

import psutil
import pytest
import ray
import yaml

from feedbook.cluster import local_ray
from feedbook.guide.catalog import Guide

pytestmark = pytest.mark.slow  # `make bench-ci` runs the same code in CI.


def bench(folder, cases, *arguments):
    (folder / "suite.yaml").write_text(yaml.safe_dump(cases))
    command = [sys.executable, "-m", "feedbook", "bench", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def statuses(folder):
    return [
        case["status"] for case in json.loads((folder / "bench-results.json").read_text())["cases"]
    ]


def test_a_timeout_and_a_wrong_answer_end_their_cases_and_the_rest_go_on(tmp_path):
    wrong = "python -c \"import harness; harness.measure('sum', lambda: 1, 2, rows=1)\""
    cases = [
        {
            "name": "hangs",
            "run": {"script": "sleep 999 & echo $! > pid; echo begun; wait", "timeout": 20},
        },
        {
            "name": "wrong",
            "working_dir": str(Guide.find().root / "doc_code" / "benchmarks"),
            "run": {"script": wrong},
        },
        {"name": "no script"},
        {
            "name": "../fine",
            "cluster": {"byod": {"runtime_env": ["WORD=a=b; c"]}},
            "run": {
                "prepare": "touch prepared",
                "script": 'test -f prepared && test "$WORD" = "a=b; c"',
            },
        },
    ]
    assert (
        bench(tmp_path, cases, "list", "--suite=suite.yaml").stdout
        == "hangs\nwrong\nno script\n../fine\n"
    )
    assert not (tmp_path / "pid").exists()
    assert bench(tmp_path, cases, "run", "--suite=suite.yaml").returncode == 1
    assert statuses(tmp_path) == ["timeout", "failed", "failed", "passed"]
    pid = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie"
    assert "begun" in (tmp_path / "bench-logs" / "hangs.log").read_text()
    assert "wrong answer: 1, not 2" in (tmp_path / "bench-logs" / "wrong.log").read_text()

    (tmp_path / "before.json").write_text(
        (tmp_path / "bench-results.json").read_text().replace('"timeout"', '"passed"')
    )
    assert bench(tmp_path, cases, "compare", "before.json", "before.json").returncode == 0
    compared = bench(tmp_path, cases, "compare", "before.json", "bench-results.json")
    assert compared.returncode == 1 and "REGRESSION  hangs" in compared.stdout


def test_a_node_gets_all_of_the_machines_cores(tmp_path):
    check = "import os, ray; ray.init(); "
    check += "assert ray.cluster_resources()['CPU'] == len(os.sched_getaffinity(0))"
    assert (
        bench(
            tmp_path,
            [{"name": "n", "run": {"script": f'python -c "{check}"'}}],
            "run",
            "--suite=suite.yaml",
        ).returncode
        == 0
    )


def test_a_users_cluster_and_storage_get_no_chaos_and_stay_up(tmp_path, s3, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{s3.server_port}")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "key")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
    with local_ray(num_cpus=2):
        address = ray.get_runtime_context().gcs_address
        options = [
            f"--address={address}",
            f"--data=s3://{s3.bucket}",
            "--scale=0.01",
            "--repeats=1",
        ]
        done = bench(tmp_path, [], "run", "read_parquet", "chaos_sort.node", *options)
        assert done.returncode == 0, (
            done.stdout + done.stderr + (tmp_path / "bench-logs" / "read_parquet.log").read_text()
        )
        assert statuses(tmp_path) == ["passed", "skipped"]
        assert any("lineitem" in path for path, _ in s3.served)
        assert ray.data.range(3).sum() == 3
