"""From reports to columns, cells and the porting guide."""

import pytest
from msgspec.structs import replace
from site_reports import TRANSPOSED, deviating, finding, report, save
from specsite.bugs import Sighting, web_address
from specsite.cells import Status
from specsite.columns import Column, read_columns
from specsite.divergence import divergence
from specsite.pictures import SCENES, pictures
from specsite.porting import move
from specsite.site import ROOT, Site

from indexspec.model.clauses import clauses
from indexspec.model.errors import InputError
from indexspec.model.outcome import FAILURES
from indexspec.reading.examples import examples_of
from indexspec.report.schema import DeviationNote, Selection, Totals, example_key

RECORDED = {own.name: own for own in read_columns(ROOT / "docs" / "reports") if own.report}


def site_of(*reports):
    return Site([Column(made.backend, made.backend, made) for made in reports])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"selection": Selection("quick", shard=(1, 2))}, "one shard"),
        ({"selection": Selection("quick", clauses=("mask.*",))}, "not a whole run"),
        ({"selection": Selection("quick", families=("founding",))}, "not a whole run"),
        ({"selection": Selection(None, seed=1)}, "not a whole run"),
        ({"totals": Totals(0, 0.0, {})}, "checked nothing"),
        ({"checksums": {}}, "no checksum"),
        ({"counts": {"mask.order": {"wrong": 1}}}, "disagree on whether mask.order"),
        ({"counts": {"mask.order": {"fine": 1}}}, "not counts of verdicts"),
        ({"choices": {"bounds.read": "guess"}}, "not a choice of bounds.read"),
        ({"choices": {"bounds.red": "raise"}}, "did you mean 'bounds.read'"),
        ({"findings": [TRANSPOSED]}, "a deviation that the report lacks"),
    ],
)
def test_a_report_that_could_mislead_is_refused_by_name(tmp_path, fields, cause):
    with pytest.raises(InputError, match=f"mine.json: .*{cause}"):
        read_columns(save(tmp_path, mine=report("numpy", **fields)))


def test_the_recorded_reports_are_whole_and_small():
    folder = ROOT / "docs" / "reports"
    assert any(column.report for column in read_columns(folder))
    assert max(path.stat().st_size for path in folder.iterdir()) < 300_000


def test_a_finding_may_gather_failures_of_several_kinds(tmp_path):
    made = deviating()
    counts = {**made.clauses, "mixed.separated": {"wrong": 2, "refused": 1}}
    site = Site(read_columns(save(tmp_path, torch=replace(made, clauses=counts))))
    assert site.rows["mixed.separated"].cells[0].status is Status.DEVIATES


def test_two_runs_of_one_backend_get_a_column_each(tmp_path):
    save(tmp_path, mps_m1=report("torch-mps"), mps_m3=report("torch-mps"))
    columns = [column for column in read_columns(tmp_path) if column.name == "torch-mps"]
    assert [column.slug for column in columns] == ["mps-m1", "mps-m3"]


@pytest.mark.parametrize(
    "text", ["javascript:go()", "//example.org", "file:///a", "https://", "https://[", "http://a b"]
)
def test_only_a_web_address_becomes_a_link(text):
    assert web_address(text) is None


def test_a_default_choice_is_no_pass_without_a_case():
    made = report("numpy", counts={"bounds.read": {}, "bounds.write": {}})
    rows = site_of(replace(made, choices={**made.choices, "bounds.write": "undefined"})).rows
    assert rows["bounds.read"].cells[0].status is Status.NOT_RUN
    assert rows["bounds.write"].cells[0].note == "undefined"


def test_a_move_gives_both_answers_and_tells_silent_changes_from_loud_ones():
    old, new = RECORDED["torch-cpu"], RECORDED["jax-cpu"]
    there = move(old, new)
    silent = {change.clause: change for change in there.silent}
    assert silent["view.basic"].before.got.endswith("a view of x")
    assert silent["view.basic"].after.got.endswith("a copy")
    assert silent["bounds.read"].before.raised
    assert "bounds.read" in {change.clause for change in move(new, old).loud}
    assert all(change.after.raised and not change.before.raised for change in there.loud)
    assert (move(old, old).silent, move(old, old).loud) == ([], [])


def test_no_cell_passes_for_a_backend_that_fails_an_example_of_its_clause():
    site, failed = Site(list(RECORDED.values())), 0
    for row in site.rows.values():
        keys = [
            example_key(example.case) for example in examples_of(row.clause) if not example.choices
        ]
        for cell in row.cells:
            answers = [cell.column.report.answers.get(key) for key in keys]
            if any(answer and answer.verdict in FAILURES for answer in answers):
                assert cell.status is Status.DEVIATES, (cell.column.name, row.clause.id)
                failed += 1
    assert failed > 100


def test_a_run_that_never_met_a_known_deviation_does_not_pass_its_clause():
    note = DeviationNote("mask.order", "It is wrong.")
    made = report("torch-cpu-compile", deviations={"unmet": note})
    assert site_of(made).rows["mask.order"].cells[0].status is Status.NOT_RUN


def test_the_front_page_claims_no_divergence_that_no_report_has():
    assert divergence(site_of(report("numpy")).columns) is None


@pytest.mark.parametrize("clause", SCENES)
def test_a_pictured_cell_has_the_value_and_hue_of_its_origin(clause):
    def boxes(grid):
        return [box for plane in grid.planes for row in plane for box in row]

    assert clause in clauses()
    drawn = [picture for picture in pictures(clause) if picture.result]
    assert drawn
    for picture in drawn:
        source = boxes(picture.source)
        assert all(box == source[box.origin] for box in boxes(picture.result))


@pytest.mark.parametrize(
    ("sides", "word"),
    [
        ({"reads": {"judged": 1, "unsupported": 9}}, "pass"),
        ({"reads": {"unsupported": 9}, "writes": {"judged": 5}}, "unsupported for reads"),
        ({"reads": {"unsupported": 9}}, "unsupported"),
        ({"reads": {"not_run": 9}}, "not run"),
    ],
)
def test_a_tick_needs_a_judged_case_on_each_side_that_has_cases(sides, word):
    made = report("mlx-cpu", evidence={"mask.order": sides})
    cell = site_of(made).rows["mask.order"].cells[0]
    assert f"{cell.status.word} {cell.note}".strip() == word


def test_a_clause_whose_own_example_fails_under_another_does_not_pass():
    groups = (replace(TRANSPOSED.groups[0], breaks=("mixed.mask",)),)
    made = replace(deviating(), findings=(replace(TRANSPOSED, groups=groups),))
    assert site_of(made).rows["mixed.mask"].cells[0].status is Status.DEVIATES


def test_the_choice_for_brackets_explains_only_keys_with_arrays():
    columns = {column.name: column for column in read_columns(ROOT / "docs" / "reports")}
    changes = move(columns["torch-cpu"], columns["julia"]).silent
    zipped = [own.case for own in changes if own.clause == "array.zip"]
    assert {case.op for case in zipped} <= {"getitem", "setitem"}
    assert zipped


def test_the_recorded_runs_are_seldom_blind():
    for column in read_columns(ROOT / "docs" / "reports"):
        if column.report:
            most = 0.001 if column.name in ("numpy", "torch-cpu", "jax-cpu") else 0.01
            assert column.report.totals.blind < most * column.report.totals.cases, column.name


@pytest.mark.parametrize(
    ("status", "is_bug"),
    [
        ("confirmed", True),
        ("unreported", True),
        ("documented", False),
        ("by-design", False),
        (None, False),
    ],
)
def test_the_site_calls_a_bug_only_what_its_status_does(status, is_bug):
    found = finding("int.select", "wrong", "x = [1]; x[0]", "1", "2", "listed")
    note = DeviationNote("int.select", "It is wrong.", status=status)
    seen = Sighting(None, report("any", [found], deviations={"listed": note}), found)
    assert (seen.is_bug, "bug" in seen.standing) == (is_bug, is_bug)
