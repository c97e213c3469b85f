"""A run over several processes, and what it says of its progress."""

import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import sys
import termios
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest
from gate_runs import FAULTY, LIBRARY, command, environment, gate, library

from indexspec.gate import lanes

SLOW = """
    import time

    def read(x, entries, key):
        time.sleep(0.1)
"""
FEW = ["--spec-tier=quick", "--spec-shrink=0", "-k", "examples.basic or founding"]


def spread(monkeypatch, cores=8, gibibytes=64, name="numpy", device="cpu", gpus=0, **given):
    """The number of lanes, and the variables of each."""
    monkeypatch.setattr(lanes, "_free_cores", lambda: cores)
    monkeypatch.setattr(lanes, "usable_bytes", lambda: gibibytes * 2**30)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2**40))
    unset = {"numprocesses": None, "tx": [], "usepdb": False, "collectonly": False, "maxfail": 0}
    config = SimpleNamespace(
        option=SimpleNamespace(**unset | given),
        pluginmanager=SimpleNamespace(hasplugin=lambda name: True),
    )
    session = SimpleNamespace(
        backend=SimpleNamespace(name=name, costly=False),
        description=SimpleNamespace(device=device, details={"gpus": gpus}),
    )
    options = SimpleNamespace(
        selection=SimpleNamespace(tier="standard"), settings=SimpleNamespace(in_process=False)
    )
    variables = lanes.spread(config, session, options)
    return len(config.option.tx), variables


@pytest.mark.parametrize(
    ("machine", "count"),
    [
        ({}, 8),
        ({"gibibytes": 10}, 3),
        ({"cores": 1}, 0),
        ({"numprocesses": 0}, 0),
        ({"maxfail": 1}, 0),
        ({"name": "bridge:mine"}, 0),
        ({"device": "mps"}, 0),
        ({"device": "cuda", "gpus": 1}, 0),
        ({"device": "cuda", "gpus": 4, "name": "torch-cuda:1"}, 0),
    ],
    ids=str,
)
def test_there_is_a_lane_for_each_free_core_within_memory(monkeypatch, machine, count):
    assert spread(monkeypatch, **machine)[0] == count


def test_each_lane_gets_one_of_the_visible_gpus(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3, 5")
    own = [{"CUDA_VISIBLE_DEVICES": "3"}, {"CUDA_VISIBLE_DEVICES": "5"}]
    assert spread(monkeypatch, device="cuda", gpus=2) == (2, own)


def with_conftest(folder, text):
    """A project's conftest.py, which sets what a test cannot wait for or count on."""
    (folder / "conftest.py").write_text(f"from indexspec.gate import lanes, progress\n{text}\n")
    return "pytest", "--pyargs", "indexspec", "-p", "conftest"


def test_a_run_that_spreads_itself_gives_the_serial_report(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULT", "pytorch-125100")
    options = [FAULTY, "-k", "founding or examples.mask or zero-d", "--spec-shrink=0"]
    serial = gate(tmp_path, *options, "-n0", name="serial.json")
    words = with_conftest(tmp_path, "lanes._free_cores = lambda: 2; lanes._LANE_BYTES = 1")
    run = command(*words, *options, "--spec-report=spread.json", cwd=tmp_path)
    assert "2 workers" in run.output
    report = json.loads((tmp_path / "spread.json").read_text())
    assert run.status == serial.status == 1
    for field in ("findings", "clauses", "evidence", "unchecked"):
        assert report[field] == serial.report[field]


def test_a_log_gets_a_line_now_and_then(tmp_path):
    words = with_conftest(tmp_path, "progress.LINE_SECONDS = 0.2")
    run = command(*words, LIBRARY, *FEW, cwd=tmp_path, **library(tmp_path, SLOW, getitem="read"))
    lines = [line for line in run.output.splitlines() if line.endswith(" to go")]
    assert len(lines) > 1, run.output
    assert "\r" not in run.output


def test_a_search_counts_its_seconds(tmp_path):
    words = with_conftest(tmp_path, "progress.LINE_SECONDS = 0.2")
    run = command(*words, "--backend=numpy", "--spec-fuzz=2", cwd=tmp_path)
    assert len(set(re.findall(r"(\d+)% after", run.output))) > 2, run.output


def test_a_terminal_gets_a_bar_with_the_time_left(tmp_path):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    variables = environment(**library(tmp_path, SLOW, getitem="read"))
    words = [sys.executable, "-m", "indexspec", "run", LIBRARY, *FEW]
    shown = b""
    with subprocess.Popen(words, stdout=theirs, stderr=theirs, env=variables, cwd=tmp_path):
        os.close(theirs)
        with suppress(OSError):  # which is how Linux ends a terminal's output
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    assert any(b" to go " in drawn for drawn in shown.split(b"\r")), shown
