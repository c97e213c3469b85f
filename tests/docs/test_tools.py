import shutil
import subprocess

import pytest
import site_reports
from gate_runs import SUPPORT
from msgspec.structs import replace
from specsite.columns import read_columns
from tool_modules import tool

from indexspec.reading import notation
from indexspec.session.session import Session, Settings

record, table_picture, publish = map(tool, ["record", "table_picture", "publish"])

KNOWN = """
format = 1
[[deviation]]
id = "dropped"
clause = "write.select"
summary = "The write is dropped."
behaviour = "wrong"
when = { op = "setitem", dtype = "bool" }
example = "x = zeros((1, 2), bool); x[:, 0] = True"
"""


@pytest.mark.parametrize("processes", ["1", "2"])
def test_a_recorded_run_fills_a_column(tmp_path, processes):
    assert record.main(["numpy", "--tier=quick", f"--out={tmp_path}", "-n", processes]) == 0
    column = read_columns(tmp_path)[0]
    assert (column.name, column.report.selection.tier) == ("numpy", "quick")


def test_a_backend_that_cannot_run_keeps_its_earlier_report(tmp_path, capsys):
    earlier = tmp_path / "module-no-such-module.json"
    earlier.write_text("earlier")
    assert record.main(["module:no_such_module", f"--out={tmp_path}"]) == 1
    assert "unavailable" in capsys.readouterr().out
    assert earlier.read_text() == "earlier"


def test_a_known_finding_is_shown_by_its_written_example_only_if_that_fails(tmp_path, monkeypatch):
    known = tmp_path / "known.toml"
    known.write_text(KNOWN)
    monkeypatch.setenv("FAULT", "jax-20675")
    monkeypatch.setenv("PYTHONPATH", str(SUPPORT))
    found = site_reports.finding("write.select", "wrong", "x = [1]; x[0] = 2", "", "", "dropped")
    crash = replace(found, verdict="crash")
    with Session(Settings("module:founding_faults", known=[known])) as session:
        example = record.with_readable_example(session, found).example
        assert record.with_readable_example(session, crash) == crash
    assert notation.expression(example.case) == "x[:, 0] = True"
    assert example.got == "bool (1, 2) [[False, False]]"


def test_the_table_is_photographed(site, tmp_path):
    picture = tmp_path / "table.png"
    assert table_picture.main([f"--site={site}", f"--out={picture}"]) == 0
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert table_picture.main([f"--site={tmp_path}", f"--out={picture}"]) == 2


def test_each_version_is_published_from_its_own_commit(tmp_path, monkeypatch):
    def copy_page(checkout, out, version):
        shutil.copytree(checkout / "docs", out / version)

    docs, out = tmp_path / "clone" / "docs", tmp_path / "site"
    docs.mkdir(parents=True)
    (docs / "index.html").write_text("first")
    git = ["git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for words in ["init"], ["add", "."], ["commit", "-m", "First"]:
        subprocess.run([*git, *words], cwd=docs.parent, check=True)
    (docs / "index.html").write_text("today")
    (docs / "versions.toml").write_text('"0.0" = "HEAD"')
    monkeypatch.setattr(publish, "ROOT", docs.parent)
    monkeypatch.setattr(publish, "build", copy_page)
    assert publish.main([str(out)]) == 0
    pages = [(out / own / "index.html").read_text() for own in ("0.0", publish.CURRENT, "")]
    assert pages == ["first", "today", "today"]
    with pytest.raises(SystemExit):
        publish.main([str(out)])
