import pytest
from diagnosed_runs import planted, report_of
from gate_runs import cases, command, gate
from msgspec.structs import replace

from indexspec.cli import main
from indexspec.report import schema

TEXTS = ["x = count((3,)); x[None]", "x = count((3,), int8); x[[0, 2]]"]


def issue(folder, report, *options):
    schema.save(report, folder / "report.json")
    return main(["issue", str(folder / "report.json"), *options])


def test_each_finding_gets_two_files_silent_ones_first(tmp_path, capsys):
    assert issue(tmp_path, report_of("hostile int8", *TEXTS), "--out", str(tmp_path / "out")) == 0
    names = ["array.select-wrong", "newaxis.insert-refused"]
    written = [tmp_path / "out" / f"{name}{suffix}" for name in names for suffix in (".md", ".py")]
    assert capsys.readouterr().out.splitlines() == list(map(str, written))
    assert written[1].read_text() in written[0].read_text()


def test_known_findings_are_there_on_request(tmp_path, capsys):
    report = report_of("", "x = count((2,)); repeat(x, array([2, 1], uint64))", backend="numpy")
    assert (issue(tmp_path, report), capsys.readouterr().out) == (0, "")
    issue(tmp_path, report, "--known")
    assert "This is a known deviation" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["../escaped", "/absolute", "a/b", "", ".hidden"])
def test_a_name_that_is_a_path_is_refused(tmp_path, name):
    report = report_of("int8", *TEXTS, seconds=0)
    forged = replace(report, findings=(replace(report.findings[0], name=name),))
    assert issue(tmp_path, forged, "--out", str(tmp_path / "out")) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["report.json"]


CLUTTERED = "x = count((5, 4), int8); x[1:, [3, 0, 2]]"


def test_an_unfinished_diagnosis_is_finished_unless_declined(tmp_path, capsys):
    report = report_of("int8", CLUTTERED, seconds=0)
    with planted("int8"):
        issue(tmp_path, report)
        assert "for `x[[1, 0]]` with int8" in capsys.readouterr().out
        issue(tmp_path, report, "--as-recorded")
        assert "`x[1:, [3, 0, 2]]`" in capsys.readouterr().out


def test_another_version_leaves_the_finding_as_recorded(tmp_path, capsys):
    report = report_of("int8", CLUTTERED, seconds=0)
    with planted("int8"):
        issue(tmp_path, replace(report, environment=replace(report.environment, version="0.9")))
    printed = capsys.readouterr()
    assert "`x[1:, [3, 0, 2]]`" in printed.out
    assert "the report is of 0.9" in printed.err


def test_a_program_that_a_report_names_is_not_run(tmp_path, capsys):
    report = replace(
        report_of("int8", CLUTTERED, seconds=0), backend=f"bridge:touch {tmp_path}/ran"
    )
    assert issue(tmp_path, report) == 0
    assert "never run" in capsys.readouterr().err
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("suffix", [".md", ".py"])
def test_an_edited_file_is_kept(tmp_path, suffix):
    report, out = report_of("int8", *TEXTS), tmp_path / "out"
    issue(tmp_path, report, "--as-recorded", "--out", str(out))
    edited = out / f"array.select-wrong{suffix}"
    written = edited.read_text()
    edited.write_text("An hour's work.")
    for _ in range(2):
        assert issue(tmp_path, report, "--as-recorded", "--out", str(out)) == 0
    assert edited.read_text() == "An hour's work."
    assert (out / f"array.select-wrong.2{suffix}").read_text() == written
    assert len(list(out.iterdir())) == 4


ADAPTER = """
from indexspec.adapters.numpy_like import ModuleAdapter

class Mine(ModuleAdapter):
    module = "assorted_faults"
"""


def test_no_folder_reaches_the_report_and_the_adapter_can_still_be_named(tmp_path):
    (folder := tmp_path / "annlee").mkdir()
    (folder / "mine.py").write_text(ADAPTER)
    (profile := folder / "mine.toml").write_text("format = 1")
    backend = f"--backend=adapter:{folder}/mine.py:Mine"
    options = backend, f"--spec-profile={profile}", "--spec-shrink=0"
    assert gate(tmp_path, *options, *cases(CLUTTERED), FAULTS="int8").status == 1
    assert "annlee" not in (tmp_path / "report.json").read_text()
    words = "issue", "report.json", backend, f"--profile={profile}"
    written = command("indexspec", *words, cwd=tmp_path, FAULTS="int8").output
    assert "for `x[[1, 0]]` with int8" in written
    assert "import assorted_faults" in written
    assert "annlee" not in written


def test_the_folder_in_an_older_report_stays_out_of_the_issue(tmp_path, capsys):
    report = replace(report_of("int8", *TEXTS), backend="adapter:/data/annlee/theirs.py:Theirs")
    assert issue(tmp_path, report, "--as-recorded") == 0
    assert "annlee" not in capsys.readouterr().out
