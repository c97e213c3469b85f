import getpass
import json
import platform
import socket
from pathlib import Path
from xml.etree import ElementTree

import pytest
from gate_runs import FAULTY, cases, command, gate

ONE = cases("x = count((3,)); x[1]")
SMALL = ("--spec-tier=quick", "-k", "founding or mask")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--backend=nunpy"], "did you mean 'numpy'"),
        (["--backend=torch-msp"], "did you mean 'torch-mps'"),
        (["--backend=module:no_such_module"], "cannot import no_such_module"),
        (["--backend=module:json"], "has no asarray"),
        (["--backend=numpy", "--spec-clause=mask.ordr"], "did you mean 'mask.order'"),
        (["--backend=numpy", "--spec-case=founding/jax-2067"], "did you mean 'founding/jax-20675'"),
        (["--backend=numpy", "--spec-tier=quik"], "did you mean 'quick'"),
        (["--backend=numpy", "--spec-shard=3/2"], "I from 1 to N"),
        (["--backend=numpy", "--spec-timeout=0"], "positive number"),
        (["--backend=numpy", "--spec-known=missing.toml"], "cannot read"),
        (["--backend=numpy", "--spec-write-known=."], "it is a folder"),
        ([], "needs a backend"),
    ],
)
def test_a_run_that_cannot_start_says_why(tmp_path, options, said):
    run = gate(tmp_path, *options)
    assert run.status not in (0, 1)
    assert said in run.output
    assert len(run.output.strip().splitlines()) <= 2
    assert run.report is None


@pytest.mark.skipif(platform.system() == "Darwin", reason="a Mac may have the device")
def test_a_missing_device_never_falls_back(tmp_path):
    run = gate(tmp_path, "--backend=torch-mps")
    assert run.status not in (0, 1)
    assert "no MPS device" in run.output
    assert run.report is None


@pytest.mark.parametrize(
    "options",
    [["-k", "nothing_has_this_name"], cases("x = count((3,), bfloat16); x[0]")],
)
def test_a_run_that_checks_nothing_fails(tmp_path, options):
    run = gate(tmp_path, "--backend=numpy", *options)
    assert run.status == 5
    assert "NOTHING CHECKED" in run.output


def test_a_clause_selects_only_its_cases(tmp_path):
    run = gate(tmp_path, "--backend=numpy", "--spec-tier=quick", "--spec-clause=tile.*")
    assert run.status == 0
    assert run.report["clauses"]["tile.whole"]["pass"] > 0
    assert "mask.select" not in run.report["clauses"]


def test_shards_and_xdist_give_the_serial_report(tmp_path):
    def timeless(report):
        return {**report, "date": "", "totals": {**report["totals"], "seconds": 0}}

    options = (FAULTY, *SMALL, "--spec-shrink=600")
    fault = {"FAULT": "pytorch-125100"}
    serial = gate(tmp_path, *options, **fault)
    parallel = gate(tmp_path, *options, "-n", "2", **fault)
    assert serial.status == parallel.status == 1
    assert timeless(parallel.report) == timeless(serial.report)

    for number in (1, 2):
        gate(tmp_path, *options, f"--spec-shard={number}/2", name=f"{number}.json", **fault)
    merged = command("indexspec", "merge", "1.json", "2.json", "--out=all.json", cwd=tmp_path)
    assert merged.status == serial.status
    assert timeless(json.loads((tmp_path / "all.json").read_text())) == timeless(serial.report)

    gate(tmp_path, "--backend=numpy", *SMALL, "--spec-shard=2/2", name="other.json")
    for given, said in [
        (["1.json"], "shard 2/2 is missing"),
        (["1.json", "other.json"], "differ in backend"),
        (["1.json", "all.json"], "is not a shard"),
    ]:
        refused = command("indexspec", "merge", *given, "--out=bad.json", cwd=tmp_path)
        assert refused.status == 2
        assert said in refused.output
    assert not (tmp_path / "bad.json").exists()


def test_x_stops_early_and_junit_names_the_family(tmp_path):
    run = gate(tmp_path, FAULTY, "-x", "--junitxml=junit.xml", "--spec-shrink=0", FAULT="jax-20675")
    assert run.status == 1
    assert not run.report["complete"]
    (failed,) = ElementTree.parse(tmp_path / "junit.xml").iterfind(".//testcase[failure]")
    assert failed.get("name") == "founding"


def test_a_fuzz_find_replays(tmp_path):
    options = ("--spec-fuzz=1", "--spec-seed=3", "--spec-shrink=0")
    run = gate(tmp_path, FAULTY, *options, FAULT="everything")
    assert run.status == 1
    (tmp_path / "found.json").write_text(
        json.dumps({"format": 1, "cases": [run.new[0]["example"]["case"]]})
    )
    assert gate(tmp_path, FAULTY, "--spec-case=found.json", FAULT="everything").status == 1
    assert gate(tmp_path, FAULTY, "--spec-case=found.json").status == 0


def test_the_report_names_no_person_or_machine(tmp_path):
    secret = {"TORCH_HOME": "/home/someone/cache", "JAX_TOKEN": "hush", "XLA_FLAGS": "--fast"}
    report = gate(tmp_path, "--backend=numpy", *ONE, **secret).report
    text = json.dumps(report)
    for private in ("someone", "hush", f'"{getpass.getuser()}"', f'"{socket.gethostname()}"'):
        assert private not in text
    assert f"{Path.home()}/" not in text
    assert report["environment"]["variables"]["XLA_FLAGS"] == "--fast"
    assert report["environment"]["rosetta"] in (True, False)


def test_the_report_does_not_overwrite_a_file_of_cases(tmp_path):
    stored = '{"format": 1, "cases": []}'
    (tmp_path / "cases.json").write_text(stored)
    options = "--backend=numpy", "--spec-case=cases.json", "--spec-report=cases.json"
    run = command("indexspec", "run", *options, cwd=tmp_path)
    assert run.status == 4
    assert "would overwrite" in run.output
    assert (tmp_path / "cases.json").read_text() == stored
