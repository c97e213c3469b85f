"""The reproducer of a recorded finding fails with its library alone."""

import subprocess
import sys
from pathlib import Path

import pytest

from indexspec.report import schema
from indexspec.report.reproducer import script

REPORTS = Path(__file__).parents[2] / "docs" / "reports"


@pytest.mark.parametrize(
    ("backend", "deviation"),
    [
        ("zarr", "index-changed"),
        ("zarr", "value-cut-short"),
        ("sparse", "backward-slice-to-the-end"),
        ("tensorflow", "negative-count"),
        pytest.param("tinygrad", "strided-write", marks=pytest.mark.needs("clang")),
    ],
)
def test_a_silent_bug_fails_its_reproducer(backend, deviation):
    report = schema.load(REPORTS / f"{backend}.json")
    finding = next(own for own in report.findings if own.deviation == deviation)
    program = script(report, finding).text
    assert "indexspec" not in program
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "AssertionError" in done.stderr, done.stderr
