"""Programs, batches, forward mode, reductions and the rarer operands: from fault to script."""

import random
import subprocess
import sys
from contextlib import suppress

import composed_faults
import msgspec
import pytest
from diagnosed_runs import entries_in, report_of
from gate_runs import environment

from indexspec.adapters import registry
from indexspec.diagnosis.simpler import PASSES, simpler_cases
from indexspec.model.case import Array
from indexspec.model.errors import InputError
from indexspec.model.stored import StoredCase, encode, restored
from indexspec.reading import notation
from indexspec.reference.cases import permitted
from indexspec.report.reproducer import script
from indexspec.report.wording import diagnosis_rows

X = "x = count((3, 4, 5), float32); "
INDEX = "i = array([[0, 1], [2, 3], [1, 1]]); "
CHAIN = "y = x.T; z = y * 3; w = z[[2, 0, {}]]; u = w.flip(0); "
FAULTS = {
    "fusion": (
        X + "y = x.transpose(1, 0, 2); z = y * 3; w = z[[2, 0, -1]]; u = w.flip(1); u, y",
        "y = x * 3; z = y[i]; z",
        "these 2 steps together",
    ),
    "elided_copy": (
        X + "y = x[:, ::2]; z = y.copy(); w = z[1]; w, x[0]",
        "y = x[::2]; z = y.copy(); z",
        "these 2 steps together, and a step above 1",
    ),
    "stretched": (
        X + "y = x[:, :1]; z = y.broadcast_to(2, 3, 4, 5); w = z.at[1, [0]].set(7); w * 2",
        "y = x.broadcast_to(2, 2); z = y.at[0].set(50.0); z",
        "these 2 steps together",
    ),
    "first_index": (X + INDEX + "vmap(x[i, 1:], x=0, i=0)", "vmap(x[i], i=0)", "the index mapped"),
    "inner_axis": (X + "vmap(x[[2, 0], 1:], x=1)", "vmap(x[:], x=1)", "x mapped on an axis past 0"),
    "tangent": (X + INDEX + "jvp(vmap(x[i, 1:], x=0, i=0), x)", "jvp(x[:], x)", "forward mode"),
    "loses_nan": (
        "x = count((3, 2), float32); v = array([[nan, 2], [5, 6]], float32); x.at[[0, 0]].max(v)",
        "x.at[:].max(v)",
        "the reduction max, and a NaN",
    ),
    "tuples": (
        X + 'i = array([0, 2], place="python", container="tuple"); x[1:, i]',
        "x[:, i]",
        "the index as a tuple",
    ),
    "bounds": (
        X + "x[1, np.uint8(1):np.uint8(3), [0, 1]]",
        "x[:np.uint8(1)]",
        "a slice that holds NumPy scalars of uint8",
    ),
    "fusion_under_grad": (
        X + CHAIN.format(-1) + "grad(vmap(u, x=1), x)",
        "y = x * 3; z = y[i]; grad(z, x)",
        "these 2 steps together",
    ),
    "fusion_under_jvp": (
        X + CHAIN.format(-1) + "vmap(jvp(u, x), x=0)",
        "y = x * 3; z = y[i]; jvp(z, x)",
        "these 2 steps together, and forward mode",
    ),
    "fusion_under_vmap": (
        X + CHAIN.format(-1) + "vmap(vmap(u, x=1), x=0)",
        "y = x * 3; z = y[i]; vmap(z, x=0)",
        "these 2 steps together, and vmap",
    ),
    "nested": (
        X + "vmap(vmap(vmap(x[None], x=0), x=1), x=1)",
        "vmap(vmap(x[:], x=0), x=0)",
        "one vmap inside another",
    ),
    "lost_check": (
        X + CHAIN.format(9) + "u",
        "y = x * 3; z = y[i]; z",
        "these 2 steps together, and an index out of range",
    ),
    "copied_view": (
        X + "y = view(x[:, 1:, ::-1]); x[1:, 1] = 9; z = y[:, :2]; z * 2",
        "x[:] = 50.0; y = view1 * 2; y",
        "an input that is a view of another",
    ),
    "late_write": (
        X + "v = count((4, 5), float32, start=70); x[1] = v; v[::2, 1] = 7; y = x.flip(0); y * 2",
        "x[:] = v; v[:] = 50.0; x",
        "these 2 steps together",
    ),
    "result_beside": (X + CHAIN.format(-1) + "jvp(u, x)", "jvp(x[:], x)", "forward mode"),
}


@pytest.fixture(autouse=True)
def composed(monkeypatch):
    monkeypatch.setattr(registry, "resolve", composed_faults.ComposedAdapter)


def status(text, faults):
    run = [sys.executable, "-c", text]
    return subprocess.run(run, env=environment(FAULTS=faults), capture_output=True, text=True)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_shrinks_to_what_it_needs_and_its_script_tells(fault):
    text, minimal, needs = FAULTS[fault]
    report = report_of(fault, text, backend="composed")
    (finding,) = report.new_findings
    assert notation.expression(finding.shown.case) == minimal
    assert finding.shown.case.elements <= 6
    assert needs in dict(diagnosis_rows(finding))["needs"]

    source = script(report, finding).text
    assert "AssertionError" in status(source, fault).stderr
    assert status(source, "").returncode == 0


def test_a_program_keeps_only_the_number_that_its_failure_needs():
    x = 'x = array([-700, 512, 0.5, -64, 9000], float32, layout="stepped"); '
    report = report_of("saturates", x + "y = x * 3; z = y[::-1]; z + 1", backend="composed")
    (finding,) = report.new_findings
    assert len(finding.shown.case.program.steps) == 2
    assert finding.shown.case.x == Array("float32", (2,), (9000.0, 1.0))


def test_a_plain_calls_fault_is_one_finding_wherever_it_shows():
    texts = ("y = x.T; z = y[[2, 0]]; z[::-1], y", "vmap(x[[0, 1]], x=1)", "x[1:][[0, 1]] * 2")
    report = report_of(
        "int8", *(f"x = count((3, 4), int8); {t}" for t in texts), backend="composed"
    )
    (finding,) = report.new_findings
    assert (finding.count, finding.clause) == (3, "array.select")
    assert notation.expression(finding.shown.case) == "x[[1, 0]]"


def test_a_wrong_result_beside_a_right_derivative_has_its_own_clause():
    (finding,) = report_of("result_beside", X + "jvp(x[1:], x)", backend="composed").new_findings
    assert finding.clause == "grad.result"


def test_a_plain_calls_fault_is_one_finding_under_transforms_and_on_any_input():
    operands = "x = count((3, 4), float16); v = count((3, 4), float16); "
    texts = (
        "jvp(x[[2, 0]], x)",
        "y = x[1:]; z = y[[1, 0]]; grad(z, x)",
        "y = x * 2; z = y[[1, 0]]; vmap(z, x=1)",
        "v[0] = x[1]; v[[2, 0]]",
        "y = view(x[1:]); y[[1, 0]] + 1",
    )
    report = report_of("float16", *(operands + text for text in texts), backend="composed")
    (finding,) = report.new_findings
    assert (finding.count, notation.expression(finding.shown.case)) == (5, "x[[1, 0]]")


def test_a_program_on_another_input_loses_x_and_the_steps_on_it():
    operands = 'x = count((3, 2), int32, layout="stepped"); v = count((3, 4), float32); '
    text = operands + "u = x.T; y = v * 3; z = y[[2, 0]]; jvp(z, v)"
    (finding,) = report_of("fusion_under_jvp", text, backend="composed").new_findings
    assert notation.expression(finding.shown.case) == "y = x * 3; z = y[i]; jvp(z, x)"


def test_programs_that_hold_the_same_steps_are_one_finding_and_others_are_not():
    fused = ("(x * 2)[[1, 0]]", "y = x[1:] * 3; z = y[[0]]; z + 1", "(x.flip(0) * 3)[[2, 2]]")
    texts = [X + text for text in (*fused, "y = x.T.copy(); x[0] = 9; y")]
    report = report_of("fusion elided_copy", *texts, backend="composed")
    assert sorted((len(f.shown.case.program.steps), f.count) for f in report.new_findings) == [
        (2, 3),
        (3, 1),
    ]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_written_deviation_covers_its_fault_and_no_other(tmp_path, fault):
    texts, path = [text for text, *_ in FAULTS.values()], tmp_path / "known.toml"
    report_of(fault, *texts, backend="composed", write_to=path)
    assert entries_in(path)
    again = {"backend": "composed", "known": [path], "seconds": 0}
    assert not report_of(fault, *texts, **again).new_findings
    assert report_of(f"{fault} int8", "x = count((3,), int8); x[[1, 0]]", **again).new_findings


def test_every_simplification_of_a_program_reads_back_or_is_refused_as_input():
    steps = [
        *("{0}[1:]", "{0}[::-1]", "{0}[[1, 0]]", "{0}[..., None]", "{0}[{0} > 3]", "{0} * 2"),
        *("{0} + {0}", "{0}.T", "{0}.flip(0)", "{0}.reshape(-1, 2)", "{0}.at[0].set(7)"),
        *("{0}.at[[0, 0]].max({0}[:2])", "take({0}, {0} % 2, axis=0)", "tile({0}, (2,))"),
    ]
    draw, made = random.Random(0), 0
    for _ in range(20):
        first, second = draw.choice(steps).format("x"), draw.choice(steps).format("y")
        write = draw.choice(["", "x[0] = 1; ", "x[[0, 1]] = x[[1, 0]]; "])
        case = notation.parse(f"x = count((3, 4)); y = {first}; {write}z = {second}; z, y")
        for simpler in (own for change in PASSES for own in simpler_cases(case, change)):
            try:
                answer = permitted(simpler)
            except InputError:
                continue
            again = permitted(notation.parse(notation.text(simpler)))
            assert [r.tolist() for r in again.results] == [r.tolist() for r in answer.results]
            made += bool(answer.results)
    assert made > 200


@pytest.mark.parametrize(
    "text",
    [
        "x = count((3, 2), complex64); x[[1]] = 2j; x[0]",
        "x = zeros((2, 3)); v = ones((3,)); grad(vmap(x.at[[2, 1, 0]].set(v), x=0), v)",
        "x = zeros((3,)); v = ones((2,)); jvp(x.at[[2, 0]].set(v), v)",
    ],
)
def test_a_simpler_value_leaves_a_case_that_can_be_stored_and_read_back(text):
    case = notation.parse(text)
    found = []
    for simpler in (own for change in PASSES for own in simpler_cases(case, change)):
        with suppress(InputError):
            permitted(simpler)
            found.append(simpler)
    assert found
    for simpler in found:
        assert restored(msgspec.json.decode(encode(simpler), type=StoredCase)) == simpler
        assert notation.parse(notation.text(simpler)).grad == simpler.grad
