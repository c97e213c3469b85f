"""What releases wrote, and the adapter and bridge that 507584c shipped, all unedited."""

import json
import os
import sys
from collections import Counter
from pathlib import Path
from typing import get_args

import msgspec
import pytest
from gate_runs import FAULTY, command, gate

from indexspec.model.dtypes import SMALL_FLOATS
from indexspec.model.features import needed
from indexspec.model.operations import PlainOp
from indexspec.model.stored import StoredCase, restored
from indexspec.report import schema

RELEASE = Path(__file__).parent / "507584c"
LATEST = Path(__file__).parent / "de0989a"
REPORTS = sorted([*RELEASE.glob("report*.json"), LATEST / "report.json"])


@pytest.mark.parametrize("path", REPORTS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_report_opens_whole(path):
    assert json.loads(msgspec.json.encode(schema.load(path))) == json.loads(path.read_text())
    assert command("indexspec", "diff", path, path).status == 0


def test_written_deviations_still_make_their_run_green(tmp_path):
    options = [FAULTY, "--spec-tier=quick", "-k", "founding", f"--spec-known={RELEASE}/known.toml"]
    run = gate(tmp_path, *options, FAULT="jax-20675")
    assert (run.status, run.report["findings"][0]["deviation"]) == (0, "write.select-wrong")
    assert (
        command("indexspec", "diff", RELEASE / "report.json", tmp_path / "report.json").status == 0
    )


def test_torch_is_green_under_the_profile_and_deviations_of_then(tmp_path):
    stored = {"profile": "profile-torch.toml", "known": "known-torch.toml"}
    options = [f"--spec-{kind}={RELEASE / name}" for kind, name in stored.items()]
    options += ["--spec-shrink=0"]
    run = gate(tmp_path, "--backend=torch-cpu", "--spec-tier=quick", "--spec-no-known", *options)
    # But for the kinds of case, and the spelling, that have come since.
    later = [restored(msgspec.convert(own["example"]["case"], StoredCase)) for own in run.new]
    then = [c for c in later if c.op in get_args(PlainOp) and c.x.dtype not in SMALL_FLOATS]
    unexplained = [c for c in then if not (needed(c) or "larger source" in c.spelling)]
    # A negative index with no axis is a fault of torch that the cases of then did not reach.
    assert {(c.spelling, c.axis) for c in unexplained} <= {("take_along_dim", None)}, run.output
    assert run.report["totals"]["blind"] > 0


def test_programs_and_transforms_are_green_under_the_entries_that_were_fitted_to_them(tmp_path):
    stored = {"case": "cases.json", "known": "known.toml", "profile": "profile-torch.toml"}
    options = [f"--spec-{kind}={LATEST / name}" for kind, name in stored.items()]
    run = gate(tmp_path, "--backend=torch-cpu", "--spec-no-known", *options)
    then = json.loads((LATEST / "report.json").read_text())
    # Each case under vmap is also compared with its members: once with a pass, and once in vain.
    more = Counter(then["totals"]["verdicts"]) + Counter(["pass", "unsupported"])
    assert (run.status, run.report["totals"]["verdicts"]) == (0, more)


def test_cases_still_run(tmp_path):
    run = gate(tmp_path, "--backend=numpy", f"--spec-case={RELEASE / 'cases.json'}")
    counted = run.report["totals"]["cases"] + sum(run.report["unchecked"].values())
    assert (run.status, counted) == (0, 20)


@pytest.mark.parametrize(
    "backend", ["masked", f"bridge:{sys.executable} {RELEASE}/bridge_numpy.py"]
)
def test_the_example_adapter_and_bridge_still_pass(tmp_path, backend):
    record = tmp_path / "masked-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: masked\nVersion: 1.0\n")
    entry = "[indexspec.backends]\nmasked = indexspec_masked:MaskedAdapter"
    (record / "entry_points.txt").write_text(entry)
    path = f"{tmp_path}{os.pathsep}{RELEASE}"
    run = gate(tmp_path, f"--backend={backend}", "--spec-tier=quick", PYTHONPATH=path)
    assert run.status == 0, run.output
    assert run.report["totals"]["cases"] > 500
