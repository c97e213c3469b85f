"""Programs, transforms and other modes, from the corpus to a verdict."""

import os

import pytest
from gate_runs import LIBRARY, SUPPORT, cases, gate, library

from indexspec.reading.notation import parse
from indexspec.session.session import Session, Settings

# Each is right as a single call on arrays of its own, and wrong only after another step.
STALE_READ = """
seen = {}
def read(x, key, given):
    if any(isinstance(own, np.ndarray) and own.ndim for own in key):
        name = x.ctypes.data, x.shape, x.strides, repr(key)
        return seen.setdefault(name, (x, x[key].view(Array)))[1]
"""


def test_a_result_that_is_kept_for_an_equal_call_is_found_by_a_program(tmp_path):
    variables = library(tmp_path, STALE_READ, getitem="read")
    run = gate(tmp_path, LIBRARY, "--spec-tier=quick", "-k", "program.read", "-n0", **variables)
    assert run.status == 1, run.output
    assert {finding["clause"] for finding in run.new} <= {"program.order", "program.sharing"}
    assert all(len(own["diagnosis"]["minimal"]["case"]["steps"]) <= 3 for own in run.new)


def test_a_mode_that_takes_what_eager_refuses_is_a_finding(tmp_path):
    (record := tmp_path / "lenient-1.0.dist-info").mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: lenient\nVersion: 1.0\n")
    entry = "[indexspec.backends]\nlenient = lenient_mode:LenientAdapter\n"
    (record / "entry_points.txt").write_text(entry)
    variables = {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(SUPPORT)])}
    given = cases("x = count((3,)); take(x, [1])", "x = count((3,)); take(x, [-2])")
    (finding,) = gate(tmp_path, "--backend=lenient", *given, **variables).new
    assert (finding["clause"], finding["verdict"], finding["count"]) == (
        "mode.agreement",
        "accepted",
        1,
    )
    # Shrinking keeps to a symptom, and so to the one check that was lost.
    assert [group["symptom"] for group in finding["groups"]] == ["IndexError negative"]


@pytest.mark.parametrize(
    "text",
    [
        "x = count((3,)); x[1:][0]",
        "x = count((2, 3)); vmap(x[0], x=0)",
        "x = count((3,), float32); jvp(x[0], x)",
        "x = count((3,)); x.at[[0]].max(5)",
    ],
)
def test_a_backend_gets_no_kind_of_case_that_it_has_not_named(text):
    with Session(Settings("array-api-strict")) as session:
        assert session.lacking(parse(text)).startswith("unsupported: ")


def test_a_program_is_excused_only_by_a_deviation_of_a_spelling_that_it_uses():
    program = 'x = count((3,)); spelling = "{}"; y = x * 2; y[None]'
    with Session(Settings("jax-cpu")) as session:
        (trial,) = session.check(parse(program.format("ref")))
        assert trial.deviation
        assert [trial.failed for trial in session.check(parse(program.format("[]")))] == [False]


UPDATED = "x = zeros((2,), int64); v = array([1, 2]); x[:] = v[0:]; v[1] = 7; "


@pytest.mark.parametrize("backend", ["numpy", "torch-cpu", "jax-cpu"])
def test_a_program_may_write_to_an_input_that_it_gives_back(backend):
    with Session(Settings(backend)) as session:
        trials = session.check(parse(UPDATED + "v, x"))
        assert {trial.judgement.verdict for trial in trials} == {"pass"}
        assert [output.tolist() for output in trials[0].answer.expected] == [[1, 7], [1, 2]]
        # An input that is written is judged, whether or not it is an output.
        unreturned = session.permitted(parse(UPDATED + "x"))
        assert [output.tolist() for output in unreturned.expected] == [[1, 2], [1, 7]]


def test_an_input_that_a_program_gives_back_is_still_judged(tmp_path):
    spoil = (
        "def write(x, key, value):\n    x[key] = value\n"
        "    np.asarray(value)[...] = 0\n    return True\n"
    )
    variables = library(tmp_path, spoil, setitem="write")
    given = cases("x = zeros((2,), int64); v = array([1, 2]); x[:] = v; x[0], v")
    (finding,) = gate(tmp_path, LIBRARY, *given, "--spec-shrink=0", **variables).new
    assert finding["clause"] == "program.order"
