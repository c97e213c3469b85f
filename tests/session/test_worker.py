import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from gate_runs import FAULTY, SUPPORT, cases, environment, gate

from indexspec.session.memory_room import MemoryRoom

FINE = "x = count((5,), int32); x[1:]", "x = count((6,), int32); x[2:]"
DEADLY = "x = count((5,), int32); x[::-2]"
AROUND = cases(FINE[0], DEADLY, FINE[1])


def test_a_segfault_names_its_case_and_the_run_goes_on(tmp_path):
    run = gate(tmp_path, FAULTY, *AROUND, "--spec-shrink=0", FAULT="segfault")
    assert run.status == 1
    assert run.report["complete"]
    assert run.report["totals"]["verdicts"] == {"crash": 1, "pass": 2}
    assert "x[::-2]" in run.output
    assert "SIGSEGV" in run.new[0]["example"]["got"]
    assert "about to fall over" in run.new[0]["example"]["got"]


def test_a_hang_names_its_case_and_the_run_goes_on(tmp_path):
    run = gate(tmp_path, FAULTY, *AROUND, "--spec-shrink=0", "--spec-timeout=3", FAULT="hang")
    assert run.status == 1
    assert run.report["complete"]
    assert run.report["totals"]["verdicts"] == {"pass": 2, "timeout": 1}
    assert "x[::-2]" in run.output


def test_a_small_case_that_takes_gigabytes_is_stopped_and_the_run_goes_on(tmp_path):
    run = gate(tmp_path, FAULTY, *AROUND, "--spec-shrink=0", FAULT="hoard")
    assert run.report["totals"]["verdicts"] == {"crash": 1, "pass": 2}
    assert "stopped for taking memory" in run.new[0]["example"]["got"]


def test_printing_disturbs_nothing(tmp_path):
    run = gate(tmp_path, FAULTY, *AROUND, FAULT="chatter")
    assert run.status == 0
    assert "noise" not in run.output


def test_many_like_crashes_are_set_aside_and_counted(tmp_path):
    deadly = [f"x = count(({n},), int32); x[::-2]" for n in range(2, 42)]
    run = gate(tmp_path, FAULTY, *cases(*deadly, *FINE), "--spec-shrink=0", FAULT="segfault")
    verdicts = run.report["totals"]["verdicts"]
    assert run.status == 1
    assert verdicts["pass"] == 2
    assert verdicts["crash"] < 40
    assert verdicts["crash"] + sum(run.report["unchecked"].values()) == 40


def test_in_process_gives_the_same_verdicts(tmp_path):
    run = gate(tmp_path, FAULTY, *AROUND, "--spec-in-process", FAULT="wrong-step")
    assert run.status == 1
    assert run.report["totals"]["verdicts"] == {"pass": 2, "wrong": 1}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_the_gate_leaves_no_worker(tmp_path, stop):
    marker, report = tmp_path / "hung", tmp_path / "report.json"
    process = subprocess.Popen(
        [sys.executable, "-m", "indexspec", "run", FAULTY, f"--spec-report={report}", *AROUND],
        env=environment(FAULT="hang", HANG_MARKER=str(marker)),
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (marker.exists() and marker.read_text()):
        assert process.poll() is None
        time.sleep(0.05)
    worker = psutil.Process(int(marker.read_text()))
    process.send_signal(stop)
    status = process.wait(60)
    _, alive = psutil.wait_procs([worker], timeout=5)
    assert all(left.status() == psutil.STATUS_ZOMBIE for left in alive)
    if stop == signal.SIGINT:
        assert status == 2
        assert json.loads(report.read_text())["complete"] is False


def test_a_fault_of_the_adapter_is_no_verdict(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "from indexspec.adapters import Adapter\nAdapter.misplaced = lambda *arguments: 1 / 0\n"
    )
    run = gate(tmp_path, "--backend=numpy", *cases(*FINE), PYTHONPATH=str(tmp_path))
    assert run.status == 3
    assert "not a verdict on the backend" in run.output
    assert not run.report["complete"]
    assert not run.report["findings"]


def test_a_device_that_was_ruined_silently_is_not_held_against_the_next_case(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "from indexspec.adapters.numpy_like import NumpyAdapter as A\n"
        "A.ruined = False\n"
        "A.poisoned = lambda self: self.ruined\n"
        "A.misplaced = lambda self, *given: setattr(self, 'ruined', True) or ''\n"
        "A.upload = lambda self, values, array: values * 0 if self.ruined else values\n"
    )
    run = gate(tmp_path, "--backend=numpy", *cases(*FINE), PYTHONPATH=str(tmp_path))
    assert run.report["totals"]["verdicts"] == {"pass": 2}


def test_only_the_kinds_of_invalid_case_that_ruin_a_fragile_device_are_set_aside(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "from indexspec.adapters.numpy_like import NumpyAdapter as A\n"
        "A.fragile = True\n"
        "perform = A.perform\n"
        "def on_device(self, spelling, call):\n"
        "    self.in_kernel = hasattr(call.key, 'dtype')\n"
        "    return perform(self, spelling, call)\n"
        "A.perform = on_device\n"
        "A.poisoned = lambda self: self.in_kernel\n"
    )
    ruinous = ["x[[{}]]", "x[[{}]] = 1", "x[array({})] = 1"]
    harmless = ["x[{}] = 1", "x[[-{} + 4]]"]
    texts = [f"x = count((3,)); {e.format(i)}" for e in ruinous + harmless for i in range(3, 7)]
    run = gate(tmp_path, "--backend=numpy", *cases(*texts), PYTHONPATH=str(tmp_path))
    assert run.report["totals"]["verdicts"] == {"pass": 2 * len(ruinous) + 4 * len(harmless)}
    reason = "set aside: each index out of range costs this device a process"
    assert run.report["unchecked"] == {reason: 6}


def test_a_device_that_does_not_survive_a_fork_gets_new_interpreters(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os\n"
        "from indexspec.adapters.numpy_like import ModuleAdapter as A\n"
        "from indexspec.model.errors import Unavailable\n"
        "born, opened = os.getpid(), A.open\n"
        "def unless_forked(self):\n"
        "    if os.getpid() != born:\n"
        "        raise Unavailable('cannot initialise the device in a forked process')\n"
        "    return opened(self)\n"
        "A.open = unless_forked\n"
    )
    path = f"{tmp_path}{os.pathsep}{SUPPORT}"
    run = gate(tmp_path, FAULTY, *AROUND, "--spec-shrink=0", FAULT="segfault", PYTHONPATH=path)
    assert run.report["complete"]
    assert run.report["totals"]["verdicts"] == {"crash": 1, "pass": 2}


def test_a_library_that_has_run_away_gets_what_its_answers_have_needed():
    room = MemoryRoom()
    room.record(0, 2**27, answered=True)
    assert room.room(0) == 2**31
    room.record(0, 2**30, answered=False)
    assert 2**28 < room.room(0) < 2**29


PIDS = """
import os, time
from indexspec.adapters.numpy_like import NumpyAdapter as A
perform = A.perform
def noting(self, spelling, call):
    with open({log!r}, "a") as log:
        print(os.getpid(), file=log)
    {more}
    return perform(self, spelling, call)
A.perform = noting
"""


def workers_of(folder, texts, *options, setting="", more=""):
    """The run, and for each call in turn the number of the worker that made it."""
    log = folder / "pids"
    (folder / "sitecustomize.py").write_text(PIDS.format(log=str(log), more=more) + setting)
    run = gate(folder, "--backend=numpy", *cases(*texts), *options, PYTHONPATH=str(folder))
    pids = log.read_text().split()
    return run, [list(dict.fromkeys(pids)).index(pid) for pid in pids]


def test_an_error_that_ruins_the_device_costs_its_process_and_no_other_case(tmp_path):
    texts = [FINE[0], "x = count((3,)); x[[7]]", FINE[1], "x = count((3,)); x[[0]]"]
    run, workers = workers_of(tmp_path, texts, setting="A.poisoned = lambda self: True")
    assert run.report["totals"]["verdicts"] == {"pass": 4}
    # The first worker may have begun on the next cases by the time that it is replaced.
    assert (workers[:2], workers[-2:]) == ([0, 0], [1, 1])


def test_a_worker_is_replaced_after_its_number_of_cases(tmp_path):
    texts = [f"x = count((9,)); x[{n}]" for n in range(5)]
    run, workers = workers_of(tmp_path, texts, setting="A.recycle_cases = 2")
    assert run.report["totals"]["verdicts"] == {"pass": 5}
    assert len(set(workers)) == 3


@pytest.mark.parametrize(("most", "count"), [(1, 2), (2**40, 1)])
def test_a_worker_is_replaced_once_it_holds_too_much(tmp_path, most, count):
    run, workers = workers_of(tmp_path, FINE, setting=f"A.recycle_bytes = {most}")
    assert run.report["totals"]["verdicts"] == {"pass": 2}
    assert len(set(workers)) == count


@pytest.mark.parametrize(
    ("work", "verdict"),
    [
        ("while time.process_time() < start + 0.04: pass", "pass"),
        ("pass", "timeout"),
    ],
    ids=["starved", "asleep"],
)
def test_a_worker_that_gets_little_of_the_processor_is_given_longer(tmp_path, work, verdict):
    steps = ["for _ in range(8):", "    start = time.process_time()", f"    {work}"]
    more = "\n    ".join([*steps, "    time.sleep(0.6)"])
    run, _ = workers_of(tmp_path, FINE[:1], "--spec-timeout=2.5", "--spec-shrink=0", more=more)
    assert run.report["totals"]["verdicts"] == {verdict: 1}
