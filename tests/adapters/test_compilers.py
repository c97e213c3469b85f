"""torch.compile with a compiler of the user's, as its maintainer would use the gate."""

import subprocess
import sys

import pytest

from indexspec.adapters import registry
from indexspec.model.errors import InputError, Unavailable
from indexspec.reading.notation import parse
from indexspec.report.trackers import tracker_of
from indexspec.session.session import Session, Settings

COMPILERS = """
import torch

def Sound(graph, inputs):
    return graph.forward

def lossy(graph, inputs):
    for node in graph.graph.nodes:
        if node.target is torch.flip or node.target == "flip":
            node.replace_all_uses_with(node.args[0])
    graph.recompile()
    return graph.forward
"""
LINE = "x = count((3,), float32); y = flip(x, 0); y[[0, 1]]"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mine.py").write_text(COMPILERS)
    return tmp_path


def run(folder, *words):
    return subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, text=True)


def gate(folder, compiler):
    options = [f"--backend=torch-cpu-compile:{compiler}", "--spec-report=report.json"]
    return run(folder, "-m", "indexspec", "run", f"--spec-case={LINE}", *options)


def test_a_sound_compiler_passes(folder):
    done = gate(folder, "mine:Sound")
    assert done.returncode == 0, done.stdout


def test_a_wrong_compiler_fails_and_is_named_in_an_issue_that_is_not_for_pytorch(folder):
    assert gate(folder, "mine:lossy").returncode == 1
    issue = ["-m", "indexspec", "issue", "report.json"]
    assert "is not loaded" in run(folder, *issue).stderr
    done = run(folder, *issue, "--out=issues", "--backend=torch-cpu-compile:mine:lossy")
    (text,) = (path.read_text("utf-8") for path in (folder / "issues").rglob("*.md"))
    assert "under `torch.compile` with `mine:lossy`" in text
    assert '"aot_eager"** does as expected' in text
    assert "github.com/pytorch" not in text + done.stdout + done.stderr

    (script,) = (folder / "issues").rglob("*.py")
    (folder / "reproducer.py").write_text(script.read_text("utf-8"), "utf-8")
    assert "AssertionError" in run(folder, "reproducer.py").stderr
    (folder / "mine.py").write_text(f"{COMPILERS}\nlossy = Sound")
    assert run(folder, "reproducer.py").returncode == 0


def test_a_bug_of_inductors_excuses_no_other_compiler():
    with Session(Settings("torch-cpu-compile:aot_eager")) as session:
        known = {entry.record.id for entry in session.known}
        trials = session.check(parse("x = count((2,), float32); take(x, array(1))"))
    assert "compile-two-masks" in known
    assert "compile-take-view" not in known
    assert {trial.judgement.verdict for trial in trials} == {"pass"}


@pytest.mark.parametrize(
    ("given", "name", "device"),
    [
        ("Torch-CPU-compile:inductor", "torch-cpu-compile", "cpu"),
        (
            "torch-cuda:1-compile: My.Module:Compile",
            "torch-cuda:1-compile:My.Module:Compile",
            "cuda:1",
        ),
    ],
)
def test_a_name_says_the_device_and_the_compiler(given, name, device):
    backend = registry.resolve(given)
    assert (backend.name, backend.device_name) == (name, device)


@pytest.mark.parametrize("compiler", ["", "os; print(1):f", "a:b:c", "folder/file.py:f"])
def test_what_names_no_compiler_is_refused(compiler):
    with pytest.raises(InputError, match="MODULE:CALLABLE"):
        registry.resolve(f"torch-cpu-compile:{compiler}")


@pytest.mark.parametrize(
    ("compiler", "said"),
    [("aot_eagre", "did you mean.*aot_eager"), ("no_such_module:f", "cannot load no_such_module")],
)
def test_a_compiler_that_is_not_there_is_no_pass(compiler, said):
    with pytest.raises(Unavailable, match=said), Session(Settings(f"torch-cpu-compile:{compiler}")):
        pass


def test_only_pytorchs_own_compilers_go_to_its_tracker():
    assert tracker_of("torch-cpu-compile:aot_eager").repository == "pytorch/pytorch"
    assert tracker_of("torch-cuda:1-compile").repository == "pytorch/pytorch"
    assert tracker_of("torch-cpu-compile:tvm").repository is None
