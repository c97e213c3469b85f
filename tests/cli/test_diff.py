import pytest
from diagnosed_runs import report_of
from msgspec.structs import replace
from site_reports import finding, report

from indexspec.cli import main
from indexspec.report import changes, schema

TEXTS = [f"x = count((3, 4), {d}); x[{k}]" for d in ("int8", "float64") for k in ("[0, 2]", "None")]
KNOWN = """
[[deviation]]
id = "arrays"
clause = "array.select"
summary = "Wrong."
behaviour = "wrong"
when = { entry = "array" }
"""


@pytest.fixture
def diff(tmp_path, capsys):
    def run(old, new, *options):
        schema.save(old, tmp_path / "old.json")
        schema.save(new, tmp_path / "new.json")
        status = main(["diff", str(tmp_path / "old.json"), str(tmp_path / "new.json"), *options])
        return status, capsys.readouterr().out

    return run


@pytest.fixture
def known(tmp_path):
    (tmp_path / "known.toml").write_text(KNOWN)
    return [tmp_path / "known.toml"]


def test_a_regression_one_way_is_a_fix_the_other(diff):
    sound, faulty = report_of("", *TEXTS), report_of("int8", *TEXTS)
    status, output = diff(sound, faulty)
    assert (status, "Regressions:\n  array.select" in output) == (1, True)
    status, output = diff(faulty, sound)
    assert (status, "Fixed:\n  array.select" in output) == (0, True)
    assert diff(faulty, faulty)[0] == 0


def test_another_fault_under_the_same_clause_is_a_regression(diff):
    assert diff(report_of("int8", *TEXTS), report_of("float64", *TEXTS))[0] == 1


def test_a_known_deviation_that_appears_or_spreads_is_a_regression(diff, known):
    none, one, both = (report_of(f, *TEXTS, known=known) for f in ("", "int8", "int8 float64"))
    assert diff(none, one)[0] == 1
    status, output = diff(one, both)
    assert (status, "Failures that spread" in output) == (1, True)


def test_making_a_failure_known_changes_nothing(diff, known):
    before, after = report_of("int8", *TEXTS), report_of("int8", *TEXTS, known=known)
    for status, output in (diff(before, after), diff(after, before)):
        assert (status, "Fixed" in output) == (0, False)


def test_a_failure_that_was_not_run_again_is_no_fix(diff):
    old, new = report_of("int8", *TEXTS), report_of("int8", TEXTS[1])
    status, output = diff(old, new)
    assert status == 0
    assert "Fixed" not in output
    assert "no longer checked: array.select" in output
    assert diff(old, new, "--strict")[0] == 1


def test_a_changed_choice_is_shown(diff):
    new = report_of("", *TEXTS)
    old = replace(new, choices={**new.choices, "coerce.float": "mask"})
    assert "coerce.float: mask -> reject" in diff(old, new)[1]


def test_an_incomplete_run_rules_nothing_out(diff):
    report = report_of("", *TEXTS)
    assert diff(report, replace(report, complete=False))[0] == 2


def test_a_failure_that_spread_shows_though_the_new_run_has_more_cases(diff, known):
    reads = [f"x = count(({n},), float64); x[[0]]" for n in range(1, 5)]
    old = report_of("int8", *TEXTS, *reads, known=known)
    new = report_of("int8 float64", *TEXTS, *reads, "x = count((9,)); x[[0]]", known=known)
    status, output = diff(old, new)
    assert (status, "Failures that spread" in output) == (1, True)


def test_failures_among_the_added_cases_alone_are_no_spread(diff, known):
    more = [f"x = count(({n},), int8); x[[0]]" for n in range(1, 5)]
    old, new = (report_of("int8", *TEXTS, *added, known=known) for added in ((), more))
    assert diff(old, new)[0] == 0


def crashing(crashes, set_aside=0):
    found = replace(
        finding("mask.none", "crash", "x = [1]; x[[False]]", "[]", "SIGABRT"), count=crashes
    )
    passes = 700 - crashes - set_aside
    return report(
        "numpy",
        [found],
        {"mask.none": {"pass": passes}},
        totals=schema.Totals(700 - set_aside, 1.0, {"crash": crashes, "pass": passes}, set_aside),
        unchecked={"set aside: more": set_aside} if set_aside else {},
    )


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [((3,), (9,), 1), ((9,), (3,), 0), ((30, 10), (30, 200), 1), ((30, 10), (32, 8), 0)],
)
def test_a_rise_in_crashes_is_a_regression(diff, old, new, status):
    assert diff(crashing(*old), crashing(*new))[0] == status


def test_findings_that_stay_are_matched_without_comparing_every_pair(monkeypatch):
    made = [finding("int.select", "wrong", f"x = [1]; x[{n}]", "1", "2") for n in range(300)]
    apart = [
        replace(f, groups=(replace(f.groups[0], example=replace(f.example, id=str(n))),))
        for n, f in enumerate(made)
    ]
    same, compared = changes._same, []
    monkeypatch.setattr(changes, "_same", lambda *pair: compared.append(1) or same(*pair))
    assert not changes.compare(report("numpy", apart), report("numpy", apart)).regressed
    assert len(compared) <= 2 * len(apart)
