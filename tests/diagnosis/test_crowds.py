"""Several bugs at once: each gets one finding, and none takes the run with it."""

import pytest
from diagnosed_runs import report_of
from gate_runs import cases, gate

from indexspec.judging import symptoms
from indexspec.reading import notation

CROWDED = "module:crowded_faults"
ONE_SYMPTOM = (
    "x = count((4, 3), int8); x[[1, 3]]",
    'x = count((4, 3), int32, layout="transposed"); x[[1, 3]]',
)


def shown(*texts, **settings):
    report = report_of("", *texts, backend=CROWDED, in_process=False, **settings)
    return {notation.expression(finding.shown.case): finding for finding in report.new_findings}


def test_a_rare_bug_does_not_hide_under_a_common_one():
    copies = [f"x = count(({n}, 3), float32); x[1:, :2]" for n in range(2, 12)]
    found = shown(*copies, "x = count((4, 3), float32); x[-9::-1, 1:]")
    assert {text: finding.count for text, finding in found.items()} == {"x[:]": 10, "x[-3::-1]": 1}


def test_bugs_with_one_symptom_and_other_needs_stay_apart():
    report = report_of("int8 strides_ignored", *ONE_SYMPTOM)
    assert sorted(name for f in report.findings for name in f.diagnosis.factors) == [
        "dtype",
        "layout",
    ]


def test_one_bug_is_one_finding_at_whatever_rank_and_axis_it_shows():
    found = shown(
        'x = count((4, 3), int32, layout="transposed"); x[[1, 3]]',
        'x = count((2, 3, 4), int32, layout="transposed"); x[:, [2, 0], [1, 3]]',
        'x = count((2, 3, 4), int32, layout="transposed"); x[1, :, [[1], [3]]]',
        'x = count((4, 3), int32, layout="transposed"); gather_nd(x, [[1, 3], [2, 0]])',
    )
    assert {text: finding.count for text, finding in found.items()} == {"x[[1, 0]]": 4}


def test_crashes_are_told_apart_by_signal_and_by_need():
    found = shown(
        "x = count((5, 2), int16); x[::-2]",
        "x = count((5, 2), float64); x[1:, None]",
        "x = count((5, 2), uint8); x[[1, 4]]",
    )
    signals = {text: finding.groups[0].symptom for text, finding in found.items()}
    assert signals == {"x[::-2]": "SIGSEGV", "x[None]": "SIGSEGV", "x[[1, 0]]": "SIGFPE"}


def test_only_what_a_diagnosed_crash_predicts_is_set_aside(tmp_path):
    kinds = ["int16); x[::-2]", "uint8); x[[1, 0]]"]
    deadly = [f"x = count(({n},), {kind}" for n in range(2, 62) for kind in kinds]
    sound = [f"x = count((9,), {kind}" for kind in ("int16); x[[1, 0]]", "uint8); x[::-2]")]
    silent = "x = count((2,), int8); x[[True, False]]"
    run = gate(tmp_path, f"--backend={CROWDED}", *cases(*deadly, *sound, silent))
    totals = run.report["totals"]
    assert totals["verdicts"] == {"crash": 120 - totals["set_aside"], "pass": 2, "wrong": 1}
    assert totals["set_aside"] > 40
    assert sorted(finding["verdict"] for finding in run.new) == ["crash", "crash", "wrong"]
    first_line = run.output.split("= indexspec =")[1].splitlines()[1]
    assert first_line == run.report["notes"][0]
    assert first_line.startswith(f"PARTIAL: {totals['set_aside']} of 123 cases")


def test_a_failure_is_filed_under_what_it_needs_and_not_its_index_dtype():
    text = "x = count((4, 5), uint16); i = array([3, 1], int32); x[i, ::2]"
    for seconds in (0, 120):
        (finding,) = shown(text, seconds=seconds).values()
        assert finding.clause.partition(".")[0] in ("slice", "mixed")


@pytest.mark.parametrize(
    ("first", "second", "alike"),
    [
        ("ValueError: shape (2,3) into (4,)", "ValueError: shape (7,) into (1,1,2)", True),
        ("TypeError: no kernel for 'Half'", "TypeError: no kernel for 'Bool'", True),
        ("ValueError: shape (2,3) into (4,)", "ValueError: too many indices", False),
        ("ValueError: too many indices", "IndexError: too many indices", False),
        ("Failed: it raised:\nKeyError: u0", "Failed: it raised:\nKeyError: u1", True),
        ("Failed: it raised:\nKeyError: u0", "Failed: it raised:\nAssertionError: u0", False),
        ("Fake: no\n f(): got Error('bad step')", "Fake: no\n f(): got Error('bad mask')", False),
    ],
)
def test_refusals_are_alike_but_for_their_particulars(first, second, alike):
    assert (symptoms.of_refusal(first) == symptoms.of_refusal(second)) == alike


def test_a_damaged_heap_is_one_symptom_whichever_check_notices():
    said = ["free(): invalid pointer", "corrupted size vs. prev_size", "terminate: bad index type"]
    first, second, third = (symptoms.of_crash(f"the worker died of SIGABRT: {s}") for s in said)
    assert first == second != third
