import itertools
import shlex
from types import SimpleNamespace

import pytest
from diagnosed_runs import finding_of, report_of
from gate_runs import FAULTY, command, gate

from indexspec import corpus
from indexspec.diagnosis import probes, sieve
from indexspec.diagnosis.simpler import PASSES, simpler_cases
from indexspec.model.contents import contents
from indexspec.model.errors import InputError
from indexspec.reading import notation
from indexspec.reference.cases import permitted
from indexspec.report.findings import consolidate
from indexspec.report.tally import Tally
from indexspec.report.wording import diagnosis_rows, operand_texts

CLUTTERED = (
    'x = count((3, 4, 5), {0}, layout="stepped"); x[::-1, None, [[-1, 2], [0, 0]], 1:9]',
    "x = count((6,), {0}); i = array([5, -2], int32); x[i]",
    "x = count((3, 3), {0}); x[[0, 1], [2, 2]]",
)


LONG = "x = count((900, 3)); i = drawn((5000,), low=0, high=900); x[i]"
EXTREMES = "[inf, 1e30, nan, -1e-40, 0.333, -0.0]"


def cluttered(dtype):
    return [text.format(dtype) for text in CLUTTERED]


def rows(finding):
    return dict(diagnosis_rows(finding))


@pytest.mark.parametrize(
    ("fault", "chapter", "needs"),
    [
        ("jax-20675", "write.", "bool, and an integer on an axis past 0"),
        ("pytorch-125100", "mask.", "rank 2 or more, and the mask on the device"),
        ("float-index", "coerce.float", "a float index"),
    ],
)
def test_a_founding_fault_is_one_finding_with_its_reporters_conditions(
    tmp_path, fault, chapter, needs
):
    run = gate(tmp_path, FAULTY, "--spec-tier=quick", "--spec-shrink=300", FAULT=fault)
    finding, *others = run.new
    assert finding["clause"].startswith(chapter)
    # A dropped write is not checked either, and an invalid case that is accepted stands apart.
    unchecked = [("bounds.integer", "accepted")] if fault == "jax-20675" else []
    assert [(other["clause"], other["verdict"]) for other in others] == unchecked
    assert f"needs        {needs}\n" in run.output

    rerun = next(line for line in run.output.splitlines() if line.startswith("  rerun"))
    assert command(*shlex.split(rerun)[1:], FAULT=fault).status == 1
    assert command(*shlex.split(rerun)[1:], FAULT="none").status == 0


def test_cluttered_failures_shrink_to_one_ordinary_case():
    finding = finding_of("int8", *cluttered("int8"))
    assert len(finding.groups) == 3
    assert (
        notation.text(finding.shown.case) == 'x = count((2,), "int8"); spelling = "[]"; x[[1, 0]]'
    )
    assert finding.clause == "array.select"
    assert rows(finding)["needs"] == "int8"


@pytest.mark.parametrize(
    ("fault", "text", "shrunk"),
    [
        (
            "loses_sign_of_zero",
            f'x = array({EXTREMES}, float32, layout="stepped"); x[[5, 2, 0]]',
            'x = array([-0.0, 1.0], "float32")',
        ),
        (
            "writes_positive_zero",
            'x = count((2, 3), float32, layout="transposed"); '
            f'v = array({EXTREMES}, float32, shape=(2, 3), layout="offset"); x[:] = v',
            'x = count((2,), "float32"); v = array([-0.0, 51.0], "float32")',
        ),
        (
            "halves_doubles",
            f"x = count((6,), float32); v = array({EXTREMES}, float64); x[:] = v",
            'x = count((2,), "float32"); v = count((2,), "float64", start=50)',
        ),
    ],
)
def test_only_the_numbers_that_a_failure_needs_stay_unusual(fault, text, shrunk):
    assert "; ".join(operand_texts(finding_of(fault, text).shown.case)) == shrunk


def test_two_faults_under_one_clause_stay_two_findings():
    report = report_of("int8 long_index", cluttered("int8")[0], LONG)
    assert [finding.clause for finding in report.findings] == ["array.select"] * 2
    assert len({finding.name for finding in report.findings}) == 2


@pytest.mark.parametrize(
    ("fault", "text", "rule"),
    [
        ("outer", "x = count((3, 4, 2)); x[[0, 2], [1, 3]]", "outer indexing"),
        ("column_major", "x = count((3, 4)); m = coins((3, 4)); x[m]", "column-major"),
        ("clamps", "x = count((3, 4)); x[[0, 7]]", "clamping"),
        ("strides_ignored", 'x = count((3, 4), layout="transposed"); x[[0, 2]]', "contiguous"),
        ("partial_write", "x = count((5,)); x[[0, 1, 9]] = 7", "part of a refused write"),
    ],
)
def test_another_rule_is_recognised(fault, text, rule):
    assert rule in rows(finding_of(fault, text))["same as"]


def test_an_arbitrary_error_resembles_no_rule():
    assert "same as" not in rows(finding_of("int8", *cluttered("int8")))


def test_a_threshold_is_found_exactly():
    finding = finding_of("long_index", LONG)
    assert rows(finding)["needs"] == "an axis of length 300 or more in the index"


def test_a_shrink_does_not_slip_into_another_verdict():
    finding = finding_of("other_refusal int8", "x = count((3, 4), int8); x[[0, 2], 1:]")
    assert finding.verdict == "wrong"
    assert finding.shown.got.startswith("int8")


def test_a_shrink_does_not_slip_into_a_known_deviation(tmp_path):
    known = tmp_path / "known.toml"
    known.write_text(
        '[[deviation]]\nid = "vectors"\nclause = "array.select"\nsummary = "Wrong."\n'
        'behaviour = "wrong"\nwhen = { rank = 1 }\n'
    )
    finding = finding_of("int8", cluttered("int8")[0], known=[known])
    assert len(finding.shown.case.x.shape) == 2


def test_an_intermittent_failure_gets_its_rate():
    finding = finding_of("flaky", "x = count((3, 4)); runs = 10; x[[0, 2], 1:]")
    failures, attempts = finding.diagnosis.rate
    assert failures / attempts == pytest.approx(1 / 5, abs=0.03)
    assert finding.shown.case.runs > 10


def test_a_failure_that_needs_an_earlier_call_keeps_just_that_call():
    texts = [f"x = count((4,), {dtype}); x[1:]" for dtype in ("int8", "int16", "int32", "float32")]
    finding = finding_of("stale", *texts, in_process=False)
    assert [case.x.dtype for case in finding.shown.before] == ["int16"]


def test_a_crash_is_shrunk():
    text = "x = count((3, 5), int32); x[1, 4:0:-2]"
    finding = finding_of("segfault", text, backend="module:founding_faults", in_process=False)
    assert (finding.verdict, notation.expression(finding.shown.case)) == ("crash", "x[::-2]")


def test_the_deadline_ends_the_diagnosis_and_loses_no_failure(monkeypatch):
    ticks = itertools.count()
    clock = SimpleNamespace(monotonic=lambda: next(ticks))
    for module in ("indexspec.diagnosis", probes.__name__, sieve.__name__):
        monkeypatch.setattr(f"{module}.time", clock)
    report = report_of("int8", *cluttered("int8"), seconds=20)
    assert next(ticks) < 40
    assert sum(finding.count for finding in report.findings) == 3
    assert "unfinished" in rows(report.findings[0])["note"]


def test_shards_give_the_findings_of_a_serial_run():
    texts = [*cluttered("int8"), *cluttered("float64"), "x = count((3,)); x[None]"]
    faults = "int8 float64 other_refusal"
    serial, merged = report_of(faults, *texts), Tally()
    for shard in (texts[::2], texts[1::2]):
        merged.add(Tally.of(report_of(faults, *shard)))
    assert consolidate(merged.groups.values()) == serial.findings


@pytest.mark.filterwarnings("ignore:overflow")
def test_every_simplification_of_the_corpus_reads_back_or_is_refused_as_input():
    made = 0
    for family in corpus.all_families():
        small = (case for case in family.cases("quick") if case.elements < 500)
        for case, change in itertools.product(itertools.islice(small, 0, 40, 10), PASSES):
            for simpler in itertools.islice(simpler_cases(case, change), 12):
                try:
                    contents(simpler.x)
                    made += bool(permitted(simpler).clauses)
                except InputError:
                    continue
                assert notation.parse(notation.text(simpler)).grad == simpler.grad
    assert made > 1000
