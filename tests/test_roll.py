"""One operation from end to end: the reference, the gate, an issue, `explain` and `watch`."""

from itertools import product

import numpy as np
import pytest
import torch
from gate_runs import LIBRARY, command, gate, library

from indexspec import reference
from indexspec.cli import main
from indexspec.reading.notation import parse
from indexspec.reference.cases import permitted
from indexspec.watch import watching

ONE_TURN_AT_MOST = """
def roll(x, shift, axis=None):
    length = x.size if axis is None else x.shape[axis]
    return np.roll(x, shift if abs(shift) <= length else 0, axis)
"""


@pytest.mark.parametrize("shape", [(), (0,), (1,), (5,), (2, 3), (3, 0), (2, 3, 4)])
def test_the_reference_agrees_with_numpy(shape):
    x = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    for shift, axis in product(range(-11, 12), (None, *range(-x.ndim, x.ndim))):
        expected = np.roll(x, shift, axis)
        np.testing.assert_array_equal(reference.roll(x, shift, axis), expected, strict=True)


@pytest.mark.parametrize(
    ("shift", "axis", "clause"),
    [(1.0, 0, "roll.shift"), ((1, 2), 0, "roll.shift"), (1, 1, "select.axis")],
)
def test_the_reference_refuses(shift, axis, clause):
    with pytest.raises(reference.Refusal) as refusal:
        reference.roll([1, 2, 3], shift, axis)
    assert refusal.value.clause == clause


def test_a_shift_past_32_bits_is_taken_or_refused():
    answer = permitted(parse("x = [1, 2, 3]; roll(x, 2**70)"))
    assert (answer.results[0].tolist(), answer.refusal.clause) == ([3, 1, 2], "roll.far")


def test_explain_needs_no_array_for_a_large_shape(capsys):
    assert main(["explain", "roll(x, 5, 0)", "--shape", "100000,100000"]) == 0
    assert "(100000, 100000)" in capsys.readouterr().out


def test_a_fault_is_shrunk_and_written_up(tmp_path):
    variables = library(tmp_path, ONE_TURN_AT_MOST)
    run = gate(tmp_path, LIBRARY, "-k", "roll and not axes", "-n0", **variables)
    (finding,) = run.new
    assert finding["clause"] == "roll.far"
    assert "roll(x, 3" in run.output
    assert "count((2,)" in run.output
    issue = command("indexspec", "issue", tmp_path / "report.json", **variables)
    assert "[roll.far]" in issue.output
    assert ".roll(x, 3" in issue.output


@pytest.mark.parametrize(
    "line", ["torch.roll(x, 1, 0)", "x.roll(shifts=(1,), dims=(0,))", "jnp.roll(x, 1, axis=0)"]
)
def test_explain_reads_each_frameworks_call(line, capsys):
    assert main(["explain", line, "--shape", "3"]) == 0
    said = capsys.readouterr().out
    assert "roll.shift" in said
    assert "[2, 0, 1]" in said.replace(".0", "")


def test_a_roll_on_two_axes_is_worked_out(capsys):
    assert main(["explain", "np.roll(x, (1, 1), (0, 1))[0]", "--shape", "2,3"]) == 0
    assert "[5, 3, 4]" in capsys.readouterr().out.replace(".0", "")


def test_watch_judges_it(monkeypatch):
    right = torch.roll
    monkeypatch.setattr(torch, "roll", lambda x, shifts, dims=(): right(x, -shifts, dims))
    with watching(check_all=True, raising=False, shrink_seconds=0) as watch:
        torch.arange(4).roll(1, 0)
        torch.roll(torch.arange(4), 1, 0)
    (finding,) = watch.findings
    assert (finding.verdict, finding.clause, watch.checked) == ("wrong", "roll.shift", 2)
