"""`indexspec watch`, as a user runs it."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from indexspec.cli import main
from indexspec.report import schema

SUPPORT = str(Path(__file__).parents[1] / "support")
RULE = "---- indexspec watch ----\n"
PLANT = """\
import torch, torch_faults
torch.Tensor.__getitem__ = torch_faults.first_masked_element_is_the_last(torch.Tensor.__getitem__)
"""
TRAIN = """\
import torch
labels = torch.tensor([[1, 0, 2, 0, -100, -100, -100]] * 2)
logits = torch.zeros(2, 7, 3, requires_grad=True)
mask = labels != -100
torch.nn.functional.cross_entropy(logits[mask], labels[mask]).backward()
"""
INTROSPECT = """\
import atexit, sys
atexit.register(print, "at exit")
print(sys.argv, sys.path, __name__, __file__, __spec__ and __spec__.name, sorted(globals()))
print({"torch", "jax", "numpy"} & set(sys.modules), sys.modules["__main__"].__dict__ is globals())
print(input())
"""


@pytest.fixture
def python(tmp_path):
    def python(*words, path=()):
        variables = {**os.environ, "PYTHONPATH": os.pathsep.join([*map(str, path), SUPPORT])}
        command = [sys.executable, *words]
        return subprocess.run(
            command, cwd=tmp_path, env=variables, input="typed\n", capture_output=True, text=True
        )

    return python


@pytest.fixture
def watch(python):
    return lambda *words, **options: python("-m", "indexspec", "watch", *words, **options)


@pytest.mark.parametrize(
    ("words", "ending"),
    [
        (["app/main.py", "--all", "-m", "--", "-h"], "sys.exit(7)"),
        (["app/main.py"], "raise KeyError(1) from OSError(2)"),
        (["app/main.py"], "not Python"),
        (["app/main.py"], "def"),
        (["-m", "app.main", "--report", "x"], "1 / 0"),
        (["app"], "sys.exit('a message')"),
        pytest.param(
            ["app/main.py"],
            "import os; sys.stdout.flush(); os.kill(os.getpid(), 15)",
            marks=pytest.mark.skipif(os.name == "nt", reason="Windows has no signals"),
        ),
    ],
)
def test_the_program_runs_as_python_runs_it(python, watch, tmp_path, words, ending):
    (tmp_path / "app").mkdir()
    for name in ("main.py", "__main__.py"):
        (tmp_path / "app" / name).write_text(f"{INTROSPECT}{ending}\n")
    plain, watched = python(*words), watch(*words)
    own, summary = watched.stderr.split(RULE)
    assert (watched.returncode, watched.stdout, own) == (
        plain.returncode,
        plain.stdout,
        plain.stderr,
    )
    assert summary == "NOTHING CHECKED: the program did not load torch or jax\n"


def test_a_fault_in_torch_gets_its_line_and_a_reproducer(python, watch, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text(
        f"import sys\nif 'watch' not in sys.orig_argv:\n    exec({PLANT!r})\n"
    )
    (tmp_path / "train.py").write_text(TRAIN)
    faulty = [tmp_path / "site"]
    run = watch("--report", "report.json", "train.py", path=faulty)
    assert run.returncode == 1
    assert "train.py:5: mask." in run.stderr.split(RULE)[1]
    assert "[1, 0, 2, 0, 1, 0, 2, 0]" in run.stderr
    assert "also fails in a fresh process" in run.stderr

    assert main(["issue", str(tmp_path / "report.json"), "--out", str(tmp_path / "out")]) == 0
    (script,) = (tmp_path / "out").glob("*.py")
    assert "train.py:5" in script.with_suffix(".md").read_text()
    assert "AssertionError" in python(script, path=faulty).stderr
    assert python(script).returncode == 0


def test_a_fault_of_the_programs_own_is_shrunk_in_its_process(watch, tmp_path):
    (tmp_path / "train.py").write_text(PLANT + TRAIN + "raise SystemExit(5)")
    run = watch("--report", "report.json", "train.py")
    assert run.returncode == 1
    (finding,) = schema.load(tmp_path / "report.json").new_findings
    assert finding.shown.called_at == ("train.py:7",)
    assert finding.shown.case.x.size <= 4
    assert "only in the program's process" in finding.shown.remarks[1]


def test_the_summary_outlasts_a_process_that_dies(watch, tmp_path):
    (tmp_path / "train.py").write_text(PLANT + TRAIN + "import os; os._exit(0)")
    run = watch("--shrink-seconds=0", "train.py")
    assert run.returncode == 1
    assert "train.py:7: mask.order" in run.stderr.split(RULE)[1]
    assert "ended abruptly" in run.stderr


def test_data_loader_workers_are_watched(watch, tmp_path):
    script = """
        import multiprocessing, torch
        if __name__ == "__main__":
            rows = torch.utils.data.TensorDataset(torch.arange(10))
            rows[0]
            for method in {"fork", "spawn"} & set(multiprocessing.get_all_start_methods()):
                loader = torch.utils.data.DataLoader(
                    rows, num_workers=1, multiprocessing_context=method
                )
                assert sum(row for (row,) in loader) == 45
    """
    (tmp_path / "load.py").write_text(dedent(script))
    run = watch("--all", "load.py")
    calls = 11 if os.name == "nt" else 21
    assert run.stderr.endswith(
        f"{RULE}No wrong result; checked {calls} of {calls} indexing calls on torch-cpu\n"
    )
    assert run.returncode == 0


@pytest.mark.skipif(os.name == "nt", reason="Windows has no signals")
def test_a_signal_reaches_the_program(tmp_path):
    script = "import signal, sys, time\nsignal.signal(15, lambda *_: sys.exit(9))\n"
    (tmp_path / "wait.py").write_text(script + "print(flush=True)\ntime.sleep(100)")
    command = [sys.executable, "-m", "indexspec", "watch", tmp_path / "wait.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 9


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "needs a program"),
        (["missing.py"], "no such script: missing.py"),
        (["--report", ".", __file__], "it is a folder"),
        (["--report", __file__, __file__], "would overwrite the script"),
        (["--max-elements=0", __file__], "at least 1"),
    ],
)
def test_bad_input_is_refused_before_the_program_runs(capsys, words, message):
    assert main(["watch", *words]) == 2
    assert message in capsys.readouterr().err


def test_a_program_none_of_whose_calls_could_be_checked_is_not_green(watch, tmp_path):
    program = "import jax\nprint(jax.jit(lambda x: x[1:])(jax.numpy.arange(3)))\n"
    (tmp_path / "traced.py").write_text(program)
    watched = watch("traced.py")
    assert (watched.returncode, watched.stdout) == (5, "[1 2]\n")
    assert "NOTHING CHECKED" in watched.stderr


def test_a_wrong_result_that_is_known_is_shown_as_one(watch, tmp_path):
    program = "import torch\nx = torch.arange(9).reshape(3, 3)\nx[1:, 1:] = x[:-1, :-1]\n"
    (tmp_path / "shift.py").write_text(program)
    said = watch("shift.py").stderr
    assert "shift.py:3: write.overlap: wrong result, silently" in said
    assert "expected  int64 (3, 3) [[0, 1, 2], [3, 0, 1], [6, 3, 4]]" in said
    assert "got       int64 (3, 3) [[0, 1, 2], [3, 0, 1], [6, 3, 0]]" in said
