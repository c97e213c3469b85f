import pytest
from diagnosed_runs import ASSORTED, planted, report_of
from gate_runs import FAULTY, gate

from indexspec.diagnosis.fitting.writing import existing_entries
from indexspec.gate.write_known import write_known
from indexspec.model.errors import InputError
from indexspec.session.session import Session, Settings

TEXTS = [
    f"x = count((3, 4), {dtype}); x[{key}]"
    for dtype in ("int8", "int32", "float64")
    for key in ("[0, 2]", ":, [-1]", "1:", "0, None", "[1, 9]")
]


def adopt(faults, path, texts=TEXTS):
    report = report_of(faults, *texts)
    with planted(faults), Session(Settings(ASSORTED, in_process=True)) as session:
        write_known(report, session, path)
    return existing_entries(path)


def new_verdicts(faults, path, texts=TEXTS):
    report = report_of(faults, *texts, known=[path], seconds=0)
    return {finding.verdict for finding in report.new_findings}


def test_the_file_makes_a_whole_tier_green_and_hides_no_other_fault(tmp_path):
    options = FAULTY, "--spec-tier=quick"
    first = gate(tmp_path, *options, "--spec-write-known=known.toml", FAULT="jax-20675")
    assert first.status == 1
    assert len((tmp_path / "known.toml").read_text().splitlines()) <= 20
    assert gate(tmp_path, *options, "--spec-known=known.toml", FAULT="jax-20675").status == 0

    others = ["x = count((2, 2), int32); x[:, 0] = 9", "x = zeros((2, 2), bool); x[0] = True"]
    for text in others:
        run = gate(
            tmp_path, FAULTY, f"--spec-case={text}", "--spec-known=known.toml", FAULT="everything"
        )
        assert run.status == 1


def test_the_same_wrong_answer_on_another_dtype_is_new(tmp_path):
    adopt("int8", path := tmp_path / "known.toml")
    assert not new_verdicts("int8", path)
    assert new_verdicts("int8 float64", path) == {"wrong"}


def test_a_refusal_is_tied_to_its_error(tmp_path):
    (entry,) = adopt("hostile", path := tmp_path / "known.toml")
    assert (entry.behaviour, entry.error) == ("refused", ("ValueError: no ``` way",))
    assert not new_verdicts("hostile", path)
    assert new_verdicts("other_refusal", path) == {"refused"}


def test_an_answer_by_another_rule_follows_it(tmp_path):
    (entry,) = adopt("clamps", path := tmp_path / "known.toml")
    assert (entry.behaviour, entry.rule) == ("follows", "bounds.read=clamp")
    assert not new_verdicts("clamps", path)


def test_a_side_effect_does_not_excuse_a_wrong_result(tmp_path):
    texts = ["x = count((3,), int8); x[[-1, 0]]"]
    adopt("changes_index", path := tmp_path / "known.toml", texts)
    assert not new_verdicts("changes_index", path, texts)
    assert new_verdicts("int8", path, texts) == {"wrong"}


def test_an_intermittent_failure_is_marked(tmp_path):
    (entry,) = adopt("flaky", path := tmp_path / "known.toml")
    assert entry.intermittent
    assert not new_verdicts("flaky", path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_existing_file_keeps_its_entries_and_comments(tmp_path, encoding):
    (first,) = adopt("int8", path := tmp_path / "known.toml")
    path.write_text(path.read_text() + "# filed last week\n", encoding)
    kept, added = adopt("int8 float64", path)
    assert kept == first
    assert added.id != first.id
    assert "# filed last week" in path.read_text()
    assert not new_verdicts("int8 float64", path)
    assert adopt("int8 float64", path) == (kept, added)


def test_a_file_of_another_kind_is_left_alone(tmp_path):
    (path := tmp_path / "pyproject.toml").write_text("[project]\n")
    with pytest.raises(InputError):
        adopt("int8", path)
    assert path.read_text() == "[project]\n"
