"""Many cases to a graph: what a failure in a batch comes to."""

import os

import pytest
from gate_runs import SUPPORT, cases, command, gate

DTYPES = ["int64", "int8", "int64", "int64", "int64", "float32", "int64", "int64", "int64", "int64"]
CASES = cases(*(f"x = count(({n},), {dtype}); x[1:]" for n, dtype in enumerate(DTYPES, 2)))


@pytest.fixture
def installed(tmp_path):
    (record := tmp_path / "fused-1.0.dist-info").mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: fused\nVersion: 1.0\n")
    entry = "[indexspec.backends]\nfused = fused_faults:FusedAdapter\n"
    (record / "entry_points.txt").write_text(entry)
    return {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(SUPPORT)])}


def test_sound_cases_are_compiled_once_and_together(tmp_path, installed):
    run = gate(tmp_path, "--backend=fused", *CASES, **installed)
    assert (run.status, run.report["totals"]["cases"]) == (0, 10), run.output
    assert (tmp_path / "graphs.txt").read_text().split() == ["8", "2"]


def test_a_failure_that_needs_no_batch_is_shown_alone(tmp_path, installed):
    (finding,) = gate(tmp_path, "--backend=fused", *CASES, **installed, FAULT="alone").new
    minimal = finding["diagnosis"]["minimal"]
    assert (finding["verdict"], finding["count"]) == ("wrong", 1)
    assert not minimal.get("before")
    assert not minimal.get("together")


@pytest.mark.parametrize(("fault", "verdict"), [("fusion", "wrong"), ("refusal", "refused")])
def test_a_failure_that_needs_its_batch_keeps_only_what_it_needs(
    tmp_path, installed, fault, verdict
):
    run = gate(tmp_path, "--backend=fused", *CASES, **installed, FAULT=fault)
    (finding,) = run.new
    minimal = finding["diagnosis"]["minimal"]
    assert (run.status, finding["verdict"], minimal["together"]) == (1, verdict, True)
    dtypes = [case["x"]["dtype"] for case in (*minimal["before"], minimal["case"])]
    assert dtypes == ["int8", "float32"]
    assert "1 other call in the graph" in run.output

    issue = command("indexspec", "issue", "report.json", cwd=tmp_path, **installed).output
    (tmp_path / "script.py").write_text(issue.partition("```python\n")[2].partition("```")[0])
    assert command("script", cwd=tmp_path, **installed).status == 0
    assert command("script", cwd=tmp_path, **installed, FAULT=fault).status == 1


def test_cases_of_two_kinds_in_turn_fill_a_graph_each(tmp_path, installed):
    texts = (f'x = count(({n},)); passes = "{("few", "all")[n % 2]}"; x[1:]' for n in range(2, 12))
    run = gate(tmp_path, "--backend=fused", *cases(*texts), **installed, LEVELS="1")
    assert run.status == 0, run.output
    assert (tmp_path / "graphs.txt").read_text().split() == ["5", "5"]
