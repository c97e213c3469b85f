"""From a clone to a report: finding a Python, and leaving a report to submit."""

import shutil
import subprocess
import sys
from importlib.metadata import metadata

import pytest
from packaging.specifiers import SpecifierSet
from tool_modules import ROOT

from indexspec.report import schema

# Each answers the script's questions as that version would, and says what else it was asked.
PYTHON = """#!/bin/sh
[ "$1" = -c ] && exec {real} -S -c "import sys; sys.version_info = (3, {minor}, 0); $2"
echo "ran {name} $*"
"""


def run_script(folder, pythons, *arguments, tools=()):
    scripts = {n: PYTHON.format(real=sys.executable, name=n, minor=m) for n, m in pythons.items()}
    scripts |= {name: f'#!/bin/sh\necho "ran {name} $*"\n' for name in tools}
    for name, text in scripts.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    done = subprocess.run(
        [shutil.which("sh"), ROOT / "tools" / "make_venv.sh", "env", *arguments],
        env={"PATH": str(folder), "HOME": str(folder)},
        cwd=folder,
        capture_output=True,
        text=True,
    )
    return done.returncode, (done.stdout + done.stderr).strip()


@pytest.mark.parametrize(
    ("pythons", "arguments", "tools", "status", "last"),
    [
        ({"python3": 12, "python3.13": 13}, (), (), 0, "ran python3 -m venv env"),
        ({"python3": 9, "python3.12": 12}, (), ("uv",), 0, "ran python3.12 -m venv env"),
        ({"python3": 14, "python3.11": 11}, ("", "13"), (), 0, "ran python3.11 -m venv env"),
        ({"python3": 9}, (), ("uv",), 0, "ran uv venv --seed --python 3.13 env"),
        ({"python3": 10, "python3.11": 11}, (), (), 0, "ran python3.11 -m venv env"),
        ({"python3.10": 10}, (), ("uv",), 0, "ran uv venv --seed --python 3.13 env"),
        ({"python3": 9}, (), ("brew",), 1, "brew install python@3.13"),
        ({}, (), (), 1, "curl -LsSf https://astral.sh/uv/install.sh | sh"),
        ({"python3": 12, "mine": 11}, ("mine",), (), 0, "ran mine -m venv env"),
        (
            {"python3": 12, "mine": 9},
            ("mine",),
            (),
            1,
            "This needs Python 3.10 or later, and PYTHON=mine is none.",
        ),
    ],
)
def test_a_python_is_found_or_one_command_is_named(
    tmp_path, pythons, arguments, tools, status, last
):
    returned, said = run_script(tmp_path, pythons, *arguments, tools=tools)
    assert (returned, said.splitlines()[-1].strip()) == (status, last)


def test_python_3_10_is_offered_and_then_taken_with_a_warning(tmp_path):
    status, said = run_script(tmp_path, {"python3": 10, "python3.12": 12})
    assert (status, "older torch" in said) == (0, False)
    (tmp_path / "python3.12").unlink()
    status, said = run_script(tmp_path, {})
    assert (status, "PYTHON=python3." in said) == (1, True)
    status, said = run_script(tmp_path, {}, "python3")
    assert (status, "older torch" in said) == (0, True)
    assert said.endswith("ran python3 -m venv env")


def test_the_installed_torch_takes_the_oldest_python_that_is_chosen(tmp_path):
    wanted = SpecifierSet(metadata("torch")["Requires-Python"])
    chosen = [minor for minor in range(9, 15) if run_script(tmp_path, {"python3": minor})[0] == 0]
    assert f"3.{min(chosen)}" in wanted


def test_jax_metal_leaves_the_shared_environment_alone():
    command = ["make", "-nB", "gate", "BACKEND=jax-metal"]
    planned = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert '.venv-jax-metal/bin/python -m pytest --backend="$BACKEND"' in planned
    assert ".venv/" not in planned


def submit(folder, backend):
    options = ["--tier=quick", "--out=reports", "--drafts=drafts"]
    command = [sys.executable, ROOT / "tools" / "submit.py", backend, *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_a_report_is_left_beside_an_earlier_one_with_what_to_do_next(tmp_path):
    (earlier := tmp_path / "reports" / "numpy.json").parent.mkdir()
    earlier.write_text("another machine's")
    done = submit(tmp_path, "numpy")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Next:\n  1. Read reports/numpy-2.json." in done.stdout
    assert schema.load(earlier.with_name("numpy-2.json")).complete
    assert earlier.read_text() == "another machine's"


def test_a_backend_that_cannot_start_leaves_no_report(tmp_path):
    done = submit(tmp_path, "module:no_such_library")
    assert (done.returncode, list((tmp_path / "reports").iterdir())) == (1, [])
    assert "could not start" in done.stdout


WITHOUT_POSIX = """
import os, signal, socket, subprocess, sys, types
import numpy, psutil, pytest, xdist, tqdm
from filelock import SoftFileLock
# These two have code of their own for Windows, and here need what they have on POSIX.
subprocess.signal = psutil.signal = types.SimpleNamespace(**vars(signal))
sys.modules.update(dict.fromkeys(["fcntl", "resource"]))
for module, names in {
    os: "fork killpg setsid getuid", signal: "SIGKILL SIGHUP SIGALRM SIGPIPE SIGCHLD",
    socket: "AF_UNIX send_fds recv_fds",
}.items():
    for name in names.split():
        delattr(module, name)
sys.platform = "win32"
from indexspec.cli import main
from indexspec.gate import pytest_gate
from indexspec.model.memory import usable_bytes
from indexspec.reading.notation import parse
from indexspec.session.session import Session, Settings
usable_bytes()
with Session(Settings("numpy")) as session:
    for _ in range(2):  # the second worker would be forked on Linux
        print(session.check(parse("x = count((3,)); x[1]"))[0].judgement.verdict)
        session.worker.close()
"""


def test_the_gate_reaches_no_call_that_windows_lacks():
    done = subprocess.run([sys.executable, "-c", WITHOUT_POSIX], capture_output=True, text=True)
    assert done.stdout.split() == ["pass", "pass"], done.stderr
