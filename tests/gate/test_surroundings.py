"""A sound library passes, and a run leaves its report, whatever is going on around the gate."""

import json
import signal
import subprocess
import sys
import time

import pytest
from gate_runs import FAULTY, LIBRARY, cases, command, environment, gate, library

from indexspec.adapters.bridge import protocol
from indexspec.model import memory

SMALL = "x = count((5,), int32); x[1:]"


def in_project(folder, *options, **variables):
    words = ["pytest", "--spec-report=report.json", *options]
    run = command(*words, cwd=folder, **variables)
    run.report = json.loads((folder / "report.json").read_text())
    return run


@pytest.mark.parametrize("processes", [[], ["-n2"]])
def test_sigterm_leaves_an_incomplete_report(tmp_path, processes):
    marker, report = tmp_path / "hung", tmp_path / "report.json"
    options = [FAULTY, f"--spec-report={report}", *cases(SMALL, "x = count((5,), int32); x[::-2]")]
    process = subprocess.Popen(
        [sys.executable, "-m", "indexspec", "run", *options, *processes],
        env=environment(FAULT="hang", HANG_MARKER=str(marker)),
        stdout=subprocess.DEVNULL,
    )
    while not marker.exists():
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 2
    assert json.loads(report.read_text())["complete"] is False


def test_a_projects_time_limit_for_a_test_is_none_for_a_family(tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\ntimeout = 0.001\nfilterwarnings = error\n")
    run = in_project(tmp_path, "--backend=numpy", "--spec-tier=quick", "-k", "examples")
    assert (run.status, run.report["complete"]) == (0, True), run.output


CONFTEST = """
import numpy, pytest
numpy.seterr(all="raise")

def pytest_collection_modifyitems(items):
    for item in items:
        assert "database" not in item.fixturenames and not item.cls and item.function
        if item.name.startswith({skipped!r}):
            item.add_marker(pytest.mark.skip(reason="slow"))
"""


@pytest.mark.parametrize(("skipped", "status"), [("none", 0), ("founding", 0), ("", 5)])
def test_a_projects_hooks_may_read_and_skip_families(tmp_path, skipped, status):
    (tmp_path / "conftest.py").write_text(CONFTEST.format(skipped=skipped))
    chosen = ["-k", "founding or examples.writes"]
    run = in_project(tmp_path, "--backend=numpy", "--spec-tier=quick", *chosen)
    assert run.status == status, run.output
    assert ("founding" in run.report["selection"]["families"]) == (skipped == "none")
    assert ("skipped examples" in run.output or "skipped founding" in run.output) == (
        skipped != "none"
    )


@pytest.mark.parametrize(
    "source",
    [
        'np.seterr(all="raise")',
        'import warnings; warnings.simplefilter("error")',
    ],
)
def test_what_a_library_sets_on_import_is_no_finding(tmp_path, source):
    given = cases("x = count((2,), float16); x[:] = array([1e30, 1e-30], float64)")
    assert gate(tmp_path, LIBRARY, *given, **library(tmp_path, source)).status == 0


def test_gradients_are_checked_though_a_library_has_turned_them_off(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\nif 'indexspec.session.serving' in sys.orig_argv:\n"
        "    import torch\n    torch.set_grad_enabled(False)\n"
    )
    given = cases("x = count((3,), float32); grad(x[[0, 0]], x)")
    run = gate(tmp_path, "--backend=torch-cpu", *given, PYTHONPATH=str(tmp_path))
    assert (run.status, set(run.report["totals"]["verdicts"])) == (0, {"pass"})


def test_big_endian_arrays_are_no_finding(tmp_path):
    (tmp_path / "library.py").write_text(
        "import numpy as np\nfrom numpy import broadcast_to, take, transpose\n"
        "class Big(np.ndarray):\n    pass\n"
        "def asarray(values):\n    return values.astype(values.dtype.newbyteorder('>')).view(Big)\n"
    )
    run = gate(tmp_path, LIBRARY, "--spec-tier=quick", "-k", "founding or examples.basic")
    assert (run.status, run.report["findings"]) == (0, [])


@pytest.mark.parametrize(("key", "status"), [("[9]", 0), ("[1]", 1)])
def test_a_lone_surrogate_in_an_error_is_only_text(tmp_path, key, status):
    source = "def read(x, entries, key):\n    raise IndexError('no \\udcff here')"
    path = library(tmp_path, source, getitem="read")
    run = gate(tmp_path, LIBRARY, *cases(f"x = count((3,)); x[{key}]"), "--spec-shrink=0", **path)
    assert run.status == status
    assert ("no \\udcff here" in run.output) == bool(status)


def test_a_bridge_may_write_a_lone_surrogate():
    line = json.dumps({"seq": 1, "status": "unsupported", "message": "\udcff \\ud800 \U0001f600"})
    reply = protocol._decoded(protocol._REPLIES, line.encode())
    assert reply.message == "\ufffd \\ud800 \U0001f600"


def test_the_full_tier_heeds_a_cap_on_memory():
    program = (
        "import resource; resource.setrlimit(resource.RLIMIT_AS, (2**33, 2**33))\n"
        "import psutil, types; psutil.virtual_memory = lambda: types.SimpleNamespace(total=2**40)\n"
        "from indexspec.corpus import huge; print(huge.families()[0].omissions('full'))"
    )
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert "past 2^31 elements" in said


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/memory.limit_in_bytes")],
)
def test_a_containers_cap_counts_too(tmp_path, monkeypatch, line, file):
    (tmp_path / file).parent.mkdir()
    (tmp_path / file).write_text("1000000\n")
    (tmp_path / "memory.max").write_text("max\n")
    (tmp_path / "cgroup").write_text(f"{line}\n")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    assert memory.usable_bytes() == 1_000_000


@pytest.mark.parametrize(
    "options",
    [
        ["--spec-strict-known", "--spec-known=numpy", "--spec-tier=quick", "-k", "founding"],
        ["--spec-tier=full", *cases(SMALL)],
        ["--spec-tier=full", "--spec-fuzz=0.1", "--spec-seed=1"],
        ["--spec-timeout=5", "--spec-in-process", *cases(SMALL)],
    ],
)
def test_an_option_that_cannot_apply_says_so_and_the_run_goes_on(tmp_path, options):
    run = gate(tmp_path, "--backend=numpy", *options)
    assert run.status == 0
    assert f"Note: {options[0].partition('=')[0]} has no effect" in run.output
