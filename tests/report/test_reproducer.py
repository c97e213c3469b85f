import subprocess
import sys

import pytest
from diagnosed_runs import report_of
from gate_runs import environment
from msgspec.structs import replace

from indexspec.model.errors import InputError
from indexspec.report.reproducer import script

LARGE = "x = count((900,)); i = drawn((5000,), low=0, high=900)"


def run(folder, text, faults=""):
    (folder / "reproducer.py").write_text(text)
    return subprocess.run(
        [sys.executable, "reproducer.py"],
        cwd=folder,
        env=environment(FAULTS=faults),
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    ("fault", "texts", "options"),
    [
        ("outer", ["x = count((3, 4)); x[[0, 2], [1, 3]]"], {}),
        ("clamps", ["x = count((3,)); x[[0, 7]]"], {}),
        ("hostile", ["x = count((3,)); x[None]"], {}),
        ("long_index", [f"{LARGE}; x[i]"], {}),
        (
            "strides_ignored",
            ['x = count((30, 40), layout="transposed"); x[[0, 2]]'],
            {"seconds": 0},
        ),
        ("loses_sign_of_zero", ["x = [-0.0, 1.0]; x[[0]]"], {}),
        ("changes_index", ["x = count((3,)); x[[-1, 0]]"], {}),
        ("copies_slices", ["x = count((5,)); x[::2]"], {}),
        ("sums_duplicates", ["x = count((3,)); x[[0, 0]] = [5, 6]"], {"seconds": 0}),
        ("sums_duplicates", [f"{LARGE}; v = count((5000,)); x[i] = v"], {"seconds": 0}),
        ("partial_write", ["x = count((3,)); x[[0, 9]] = 7"], {}),
        ("overruns", ['x = count((3,), layout="offset"); x[0] = 7'], {}),
        ("flaky", ["x = count((3,)); runs = 10; x[[0, 2]]"], {}),
        (
            "stale",
            ["x = count((3,), int16); x[0]", "x = count((3,), float32); x[0]"],
            {"in_process": False},
        ),
    ],
)
def test_a_script_fails_with_the_fault_and_passes_without(tmp_path, fault, texts, options):
    report = report_of(fault, *texts, **options)
    (finding,) = report.new_findings
    text = script(report, finding).text
    assert len(text.splitlines()) <= 20
    assert "indexspec" not in text
    faulty, fixed = run(tmp_path, text, fault), run(tmp_path, text)
    assert fixed.returncode == 0, text + fixed.stderr
    assert ("ValueError: no" if fault == "hostile" else "AssertionError") in faulty.stderr


def test_a_real_deviation_of_numpy_runs_as_printed(tmp_path):
    text = "x = count((2,)); repeat(x, array([2, 1], uint64))"
    report = report_of("", text, backend="numpy")
    (finding,) = report.findings
    assert "Cannot cast" in run(tmp_path, script(report, finding).text).stderr


def test_no_text_of_a_report_becomes_code():
    report = report_of("hostile", "x = count((3,)); x[None]", seconds=0)
    (finding,) = report.findings
    honest = script(report, finding).text
    assert "import os" not in honest
    example = replace(finding.example, expected="\nimport os", got="\nimport os", id="\nimport os")
    assert script(report, replace(finding, example=example, name="\nimport os")).text == honest

    forged = replace(example, stored_case=replace(example.stored_case, spelling="[]; import os"))
    with pytest.raises(InputError, match="no spelling"):
        script(report, replace(finding, example=forged))
    assert script(replace(report, backend="module:os; import os"), finding) is None


def test_a_case_without_its_operands_is_refused():
    report = report_of("hostile", "x = count((3,)); x[None]", seconds=0)
    (finding,) = report.findings
    broken = replace(
        finding.example, stored_case=replace(finding.example.stored_case, op="take", key=())
    )
    with pytest.raises(InputError, match="malformed"):
        script(report, replace(finding, example=broken))
