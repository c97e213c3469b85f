"""The baseline: what --spec-write-known writes, and what later runs make of it."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

import keyed_faults
import pytest
from diagnosed_runs import entries_in, report_of
from gate_runs import FAULTY, KEYED, LIBRARY, SMALL_CORPUS, cases, command, gate, library

from indexspec.judging.baseline import parse
from indexspec.model.errors import InputError

WRITE = "--spec-write-known=known.toml"
STRICT = "--spec-known=known.toml", "--spec-strict-known"
TEXTS = [
    f"x = count((3, 4), {dtype}); x[{key}]"
    for dtype in ("int8", "int32", "float64")
    for key in ("[0, 2]", ":, [-1]", "1:", "0, None", "[1, 9]")
]


def adopt(faults, path, texts=TEXTS):
    report_of(faults, *texts, write_to=path)
    return entries_in(path)


def new_verdicts(faults, path, texts=TEXTS):
    report = report_of(faults, *texts, known=[path], seconds=0)
    return {finding.verdict for finding in report.new_findings}


def test_the_file_makes_a_whole_tier_green_and_hides_no_other_fault(tmp_path):
    options = FAULTY, "--spec-tier=quick"
    first = gate(tmp_path, *options, "--spec-write-known=known.toml", FAULT="jax-20675")
    assert first.status == 1
    listed = {
        entry.clause: len(parse(entry.cases)) for entry in entries_in(tmp_path / "known.toml")
    }
    # A write that is dropped is not checked against its axis either.
    assert listed.keys() == {"write.select", "bounds.integer"}
    assert listed == {finding["clause"]: finding["count"] for finding in first.new}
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
    assert {(line.verdict, line.detail) for line in parse(entry.cases)} == {
        ("refused", "ValueError no way")
    }
    assert not new_verdicts("hostile", path)
    assert new_verdicts("other_refusal", path) == {"refused"}


def test_a_case_that_was_not_listed_is_new(tmp_path):
    adopt("int8", path := tmp_path / "known.toml")
    assert new_verdicts("int8", path, ["x = count((5,), int8); x[[1]]"]) == {"wrong"}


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
    texts = [*TEXTS, "x = count((2, 2), int16); x[[0, 1], [1, 0]]"]
    kept, added = adopt("int8 outer", path, texts)
    assert kept == first
    assert added.id != first.id
    assert "# filed last week" in path.read_text()
    assert not new_verdicts("int8 outer", path, texts)
    assert adopt("int8 outer", path, texts) == (kept, added)
    assert [file.name for file in tmp_path.iterdir()] == ["known.toml"]


def test_a_file_of_another_kind_is_left_alone(tmp_path):
    (path := tmp_path / "pyproject.toml").write_text("[project]\n")
    with pytest.raises(InputError):
        adopt("int8", path)
    assert path.read_text() == "[project]\n"


@pytest.mark.parametrize("seed", range(4))
def test_a_baseline_holds_exactly_the_faults_that_it_was_written_for(tmp_path, seed):
    draw = random.Random(seed)
    places = [f"{side}:{kind}" for side in keyed_faults.SIDES for kind in keyed_faults.KINDS]
    extra, *planted = (f"{p}:{draw.choice(keyed_faults.EFFECTS)}" for p in draw.sample(places, 4))

    def run(faults, *options):
        return gate(tmp_path, *KEYED, *options, FAULTS=" ".join(faults))

    first = run(planted, WRITE)
    assert first.status == 1, first.output
    same = run(planted, *STRICT)
    assert same.status == 0, same.output
    assert same.report["claim"] == first.report["claim"] != ""
    assert run([*planted, extra], *STRICT, "--spec-shrink=0").status == 1

    fewer = run(planted[1:], *STRICT)
    assert (fewer.status, fewer.new) == (1, []), fewer.output
    alone = run(planted[:1], "--spec-known=known.toml")
    (verdict,) = re.findall("FAILED: entries that no longer hold: (.*?);", fewer.output)
    assert set(verdict.split(", ")) == {
        found["deviation"] for found in alone.report["findings"]
    } & {entry.id for entry in entries_in(tmp_path / "known.toml")}


def test_writing_again_drops_what_is_fixed_and_keeps_the_rest_of_the_file(tmp_path):
    path = tmp_path / "known.toml"
    gate(tmp_path, *KEYED, WRITE, FAULTS="read:mask:shifts write:newaxis:raises")
    fixed, kept = entries_in(path)
    text = path.read_text().replace("[[deviation]]", "# a remark\n[[deviation]]")
    link = 'behaviour = "refused"\nUpstream = "https://example.org/1"  # filed'
    path.write_text(text.replace('behaviour = "refused"', link))
    path.chmod(0o640)
    again = gate(tmp_path, *KEYED, WRITE, FAULTS="write:newaxis:raises")
    assert f"no case fails any more: {fixed.id}" in again.output
    (left,) = entries_in(path)
    assert (left.id, left.cases, left.upstream) == (kept.id, kept.cases, "https://example.org/1")
    assert (path.read_text().count("# a remark"), path.read_text().count("# filed")) == (2, 1)
    assert path.stat().st_mode & 0o777 == 0o640
    assert gate(tmp_path, *KEYED, *STRICT, FAULTS="write:newaxis:raises").status == 0


def test_shards_that_write_at_once_leave_the_lines_of_a_whole_run(tmp_path):
    faults = {"FAULTS": "read:slice:shifts write:ellipsis:raises"}

    def shard(number):
        options = f"--spec-shard={number}/3", WRITE
        return gate(tmp_path, *KEYED, *options, name=f"{number}.json", **faults)

    def lines(name):
        return sorted(line for e in entries_in(tmp_path / name) for line in parse(e.cases))

    with ThreadPoolExecutor(3) as pool:
        assert [run.status for run in pool.map(shard, (1, 2, 3))] == [1, 1, 1]
    gate(tmp_path, *KEYED, "--spec-write-known=whole.toml", **faults)
    assert lines("known.toml") == lines("whole.toml")
    assert gate(tmp_path, *KEYED, *STRICT, **faults).status == 0
    merged = command(
        "indexspec", "merge", "1.json", "2.json", "3.json", "--out=all.json", cwd=tmp_path
    )
    assert merged.status == 1, merged.output


def test_values_that_differ_in_every_run_are_listed_without_them_and_are_blind(tmp_path):
    gate(tmp_path, *KEYED, WRITE, FAULTS="read:mask:garbles")
    lines = [line for entry in entries_in(tmp_path / "known.toml") for line in parse(entry.cases)]
    assert {(line.verdict, line.detail) for line in lines} == {("wrong", "")}
    clean = gate(tmp_path, *KEYED)
    later = gate(tmp_path, *KEYED, *STRICT, FAULTS="read:mask:garbles")
    assert later.status == 0
    assert later.report["totals"]["blind"] == clean.report["totals"]["blind"] + len(lines)


STRAY = """
    def read(x, entries, key):
        if x.ndim == 3 and x.dtype == "float32" and entries[0] is None:
            stray = os.path.exists("stray") and not os.remove("stray")
            return x[entries] + (2 if stray or os.environ.get("WORSE") else 1)
"""


def test_other_wrong_values_are_new_only_if_they_come_again(tmp_path):
    variables = library(tmp_path, STRAY, getitem="read")
    options = LIBRARY, *cases("x = count((2, 2, 2), float32); x[None]")
    gate(tmp_path, *options, WRITE, **variables)
    (tmp_path / "stray").touch()
    assert gate(tmp_path, *options, "--spec-known=known.toml", **variables).status == 0
    assert not (tmp_path / "stray").exists()
    assert gate(tmp_path, *options, "--spec-known=known.toml", WORSE="1", **variables).status == 1


def test_cases_that_were_set_aside_for_a_crash_stay_so(tmp_path):
    crash = "def read(x, entries, key):\n    if x.size > 4:\n        os.abort()\n"
    variables = library(tmp_path, crash, getitem="read")
    first = gate(tmp_path, LIBRARY, *SMALL_CORPUS, WRITE, **variables)
    later = gate(tmp_path, LIBRARY, *SMALL_CORPUS, *STRICT, **variables)
    assert later.status == 0, later.output
    assert later.report["totals"]["set_aside"] == first.report["totals"]["set_aside"] > 0


def test_a_list_from_another_corpus_says_what_to_do(tmp_path):
    gate(tmp_path, *KEYED, WRITE, FAULTS="read:mask:shifts")
    path = tmp_path / "known.toml"
    text = re.sub(r'corpus = ".*"', 'corpus = "0"', path.read_text())
    path.write_text(text.replace('cases = """\n', 'cases = """\ngone/case | [] | crash\n'))
    assert "the corpus has changed" in gate(tmp_path, *KEYED, *STRICT).output
    gate(tmp_path, *KEYED, WRITE, FAULTS="read:mask:shifts")
    assert "gone/case" not in path.read_text()
    assert "has changed" not in gate(tmp_path, *KEYED, *STRICT).output


def test_an_entry_that_another_shadows_is_not_called_fixed(tmp_path):
    entry = '[[deviation]]\nid = "{}"\nclause = "mask.order"\nsummary = "So."\n'
    entry += 'behaviour = "refused"\nwhen = {{ entry = "mask" }}\n'
    (tmp_path / "known.toml").write_text(entry.format("first") + entry.format("second"))
    assert gate(tmp_path, *KEYED, *STRICT, FAULTS="read:mask:raises").status == 0
    assert "first, second" in gate(tmp_path, *KEYED, *STRICT).output


@pytest.mark.parametrize(
    ("line", "said"),
    [("a/b | wrong", "ID | CALL | OUTCOME"), ("a/b | [] | wrnog", "did you mean 'wrong'")],
)
def test_a_bad_line_is_named(line, said):
    with pytest.raises(InputError, match=re.escape(said)):
        parse(line)
