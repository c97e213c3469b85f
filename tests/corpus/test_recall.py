"""The list of real bugs and its scoring. Running it on old releases is `make recall`."""

from dataclasses import replace
from pathlib import Path

import pytest
from diagnosed_runs import report_of

from indexspec.reading import notation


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


def test_each_release_has_an_environment_of_its_own(recall):
    names = [release.name for release in recall.RELEASES]
    assert len(set(names)) == len(names)


FOUR = "x = count((4,)); "


@pytest.mark.parametrize(
    ("name", "near_miss"),
    [
        ("compile-scatter-result-shared", FOUR + "y = x.at[:1].set(7); x[...] = 0; y"),
        ("compile-scatter-result-shared", FOUR + "y = x.at[:1].set(7); x[...] = y; x"),
        ("compile-scatter-result-overwritten", FOUR + "y = x.at[:1].set(7); x[...] = y; y"),
        ("compile-scatter-result-overwritten", FOUR + "x[...] = 0; x.at[:1].set(7)"),
        ("compile-clone-of-overlap-dropped", FOUR + "x[1:] = x[:-1] + 1"),
        ("compile-update-after-write", FOUR + "x[1] = 9; x[...] = x + x.flip(0)"),
        ("compile-update-after-write", FOUR + "x[[1]] = 9; x[...] = x + 1"),
        ("compile-flip-after-repeat", FOUR + "repeat(x, 2).flip(0)"),
        ("compile-flip-after-repeat", FOUR + 'graph = "dynamic"; repeat(x.flip(0), 2)'),
        ("compile-write-to-expanded", FOUR + "x.at[0].set(7).broadcast_to(2, 4)"),
        ("compile-write-sees-later-update", FOUR + "v = ones(4); v[0] = 2; x[:] = v; v"),
        ("compile-gather-negative", FOUR + 'spelling = "take"; beside_eager(take(x, [-1]))'),
        ("jax-shift-before-reshape", FOUR + "y = x + 1; y.at[1:].set(y[:-1])"),
        ("jax-slice-of-slice", "x = count((2, 3)); x[array(0), :2][array(1)]"),
        ("jax-gradient-of-clipped-maximum", 'x = ones(2); grad(x.at[1].max(2, mode="clamp"), x)'),
    ],
)
def test_a_case_that_lacks_one_of_a_bugs_needs_is_not_its(recall, name, near_miss):
    (bug,) = (bug for release in recall.RELEASES for bug in release.bugs if bug.name == name)
    assert not bug.triggers(notation.parse(near_miss))


@pytest.mark.parametrize(("found", "status"), [(4, 0), (3, 1)])
def test_only_default_runs_meet_the_target_and_all_bugs_count(recall, capsys, found, status):
    listed, finding = recall.RELEASES[0].bugs[0], object()
    outcomes = [recall.Outcome(listed, finding, None)] * found
    outcomes += [recall.Outcome(listed, None, finding)] * (4 - found)
    outcomes += [recall.Outcome(replace(listed, case=None, held_out=True), None, None)]
    assert recall.conclude(outcomes) == status
    said = capsys.readouterr().out
    assert f"All bugs: the default runs show {found} of 5" in said
    assert "Held out: the default runs show 0 of 1" in said
