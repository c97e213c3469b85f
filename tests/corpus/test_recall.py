"""The list of real bugs and its scoring. Running it on old releases is `make recall`."""

from dataclasses import replace
from pathlib import Path

import pytest
from diagnosed_runs import report_of

from indexspec.model import notation


@pytest.fixture
def recall(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    import recall

    return recall


def test_each_listed_case_has_its_bugs_triggers_and_a_plain_case_has_none(recall):
    bugs = [bug for release in recall.RELEASES for bug in release.bugs if bug.case]
    plain = notation.parse("x = count((2,), float32); x[0]")
    assert [bug.name for bug in bugs if not bug.triggers(notation.parse(bug.case))] == []
    assert [bug.name for bug in bugs if bug.triggers(plain)] == []


def test_a_finding_counts_for_one_bug_whose_verdict_and_triggers_it_has(recall):
    texts = (
        "x = count((3,), int8); x[[0, 2]]",
        "x = count((3,)); i = drawn((300,), low=0, high=3); x[i]",
    )
    findings = report_of("int8 long_index", *texts).findings

    def bug(name, *dtypes, verdict="wrong"):
        fields = {"name": name, "verdicts": (verdict,), "message": "only of a refusal"}
        listed = recall.RELEASES[0].bugs[0]
        return replace(listed, **fields, triggers=lambda case: case.x.dtype in dtypes)

    bugs = [
        bug("loud", "int8", verdict="refused"),
        bug("elsewhere", "bool"),
        bug("broad", "int8", "float32"),
        bug("narrow", "float32"),
        bug("one too many", "float32"),
    ]
    found = recall.matched(bugs, findings)
    assert {name: f.shown.case.x.dtype for name, f in found.items()} == {
        "broad": "int8",
        "narrow": "float32",
    }
