import itertools
import random

import pytest

from feedbook.bench.plan import plan_case
from feedbook.bench.suite import SuiteError, expand, load_suite, select
from feedbook.guide.catalog import Guide

SUITE = """
- name: early
- name: DEFAULTS
  team: data
  cluster: {byod: {runtime_env: [A=1]}, cluster_compute: a.yaml}
- name: "m_{{a}}_{{ b }}"
  matrix:
    setup: {a: [1, 2], b: [x, y]}
    adjustments: [{with: {a: 9, b: é}}]
  run: {script: "go {{a}}", more: ["{{b}}"]}
- name: v
  run: {script: go, timeout: 5}
  variations:
    - __suffix__: aws
    - {__suffix__: gce, run: {timeout: 6}, cluster: {byod: {runtime_env: [B=2]}}}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_defaults_matrix_and_variations(tmp_path, encoding):
    (tmp_path / "s.yaml").write_text(SUITE, encoding=encoding, newline="\r\n")
    cases = {case.name: case.fields for case in load_suite(tmp_path / "s.yaml")}
    assert list(cases) == ["early", "m_1_x", "m_1_y", "m_2_x", "m_2_y", "m_9_é", "v.aws", "v.gce"]
    assert cases["early"] == {"name": "early"}
    assert cases["m_9_é"]["run"] == {"script": "go 9", "more": ["é"]}
    assert cases["v.aws"]["cluster"]["byod"] == {"runtime_env": ["A=1"]}
    assert cases["v.gce"] == {
        "name": "v.gce",
        "team": "data",
        "run": {"script": "go", "timeout": 6},
        "cluster": {"byod": {"runtime_env": ["B=2"]}, "cluster_compute": "a.yaml"},
    }


def test_a_matrix_is_the_product_in_order():
    rng = random.Random(0)
    for _ in range(100):
        setup = {
            name: rng.sample(range(99), rng.randint(1, 4))
            for name in rng.sample("abcd", rng.randint(1, 4))
        }
        entry = {"name": "-".join(f"{{{{{name}}}}}" for name in setup), "matrix": {"setup": setup}}
        expected = ["-".join(map(str, row)) for row in itertools.product(*setup.values())]
        assert [case["name"] for case in expand([entry])] == expected


def test_any_structure_expands_or_is_a_suite_error():
    rng, expanded = random.Random(1), 0
    keys = ["name", "matrix", "setup", "adjustments", "with", "variations", "__suffix__", "a"]

    def value(depth):
        if depth == 0 or rng.random() < 0.2:
            return rng.choice([None, 1, "x", "{{a}}", True, []])
        if rng.random() < 0.4:
            return [value(depth - 1) for _ in range(2)]
        return {key: value(depth - 1) for key in rng.sample(keys, 3)}

    for _ in range(3000):
        try:
            cases = expand([{"name": "n", rng.choice(keys): value(4)}])
        except SuiteError:
            continue
        expanded += 1
        assert all(isinstance(case["name"], str) for case in cases)
    assert 100 < expanded < 3000


HUGE = {name: list(range(10)) for name in "abcdefghij"}
BOMB = "- name: n\n  k0: &k0 [x, x]\n" + "".join(
    f"  k{n + 1}: &k{n + 1} [*k{n}, *k{n}, *k{n}]\n" for n in range(30)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[{name: n}, {name: n}]", "Case 'n'.*duplicate"),
        ("[{name: n, matrix: {setup: {a: [1, 2]}}}]", "Case 'n'.*duplicate"),
        (
            "[{name: n, run: {script: '{{b}}'}, matrix: {setup: {a: [1]}}}]",
            "Case 'n'.*'b' is unknown",
        ),
        ("[{name: n, matrix: {setup: {a: [1]}}, variations: [{__suffix__: s}]}]", "Case 'n'.*both"),
        ("[{name: n, variations: [{run: {}}]}]", "Case 'n'.*__suffix__"),
        (
            f"[{{name: n, matrix: {{setup: {HUGE}}}}}]",
            "Case 'n'.*10,000",
        ),
        (BOMB, "Case 'n'.*limit"),
        ("[&a {name: n, self: *a}]", "Case 'n'.*itself"),
        ("name: n", "list of cases"),
        ("- run: {}", "Entry 1"),
        ("- name: {{a}}\n\tx", "not valid YAML"),
        ("#" * 1_000_001, "limit"),
    ],
    ids=range(12),
)
def test_errors_name_the_case(tmp_path, text, message):
    (tmp_path / "s.yaml").write_text(text)
    with pytest.raises(SuiteError, match=message):
        load_suite(tmp_path / "s.yaml")


def test_our_suite_can_run_and_every_case_has_a_stored_result():
    from feedbook.bench.results import Results

    folder = Guide.find().root / "doc_code" / "benchmarks"
    cases = load_suite(folder / "suite.yaml")
    assert all(plan_case(case, own_cluster=False).commands for case in cases)
    assert sum(case.is_chaos for case in select(cases, [], "ci")) == 1
    stored = [case for path in folder.glob("results*.json") for case in Results.read(path).cases]
    assert sorted(case.name for case in stored) == sorted(case.name for case in cases)
    assert {case.status for case in stored} == {"passed"}
    with pytest.raises(SuiteError, match="no case 'typo'"):
        select(cases, ["sort", "typo"], None)
