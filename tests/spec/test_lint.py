"""The lint passes on this checkout, and fails on each kind of fault planted in a copy."""

import json
import shutil
from types import SimpleNamespace

import pytest
from tool_modules import ROOT, tool

from indexspec.model.clauses import clause, clauses
from indexspec.reading.examples import examples_of

lint = tool("lint_spec")


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A copy of the text and the source, with the examples standing in for the slower corpus."""
    for folder in ("spec", "reference", "src/indexspec/judging"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.pyc"))
    cases = [example.case for each in clauses().values() for example in examples_of(each)]
    family = SimpleNamespace(cases=lambda tier: cases)
    monkeypatch.setattr(lint.corpus, "all_families", lambda: [family])
    return tmp_path, cases


def test_the_checkout_is_clean_and_exports_its_index(tmp_path, capsys):
    status = lint.main(["--index", str(tmp_path / "out/clauses.json")])
    assert status == 0, capsys.readouterr().out
    index = json.loads((tmp_path / "out/clauses.json").read_text())["clauses"]
    assert list(index) == list(clauses())
    assert index["mask.order"]["checksum"] == clause("mask.order").checksum


@pytest.mark.parametrize(
    ("file", "old", "new", "fault"),
    [
        ("spec/arrays.md", "x[[1, 1, 0, 1]]", "x[[1, 0]]", "array.repeat has no example"),
        ("spec/basic.md", "x[::1] ", "x[::1] = 0 ", "has no valid twin"),
        ("spec/basic.md", "{clause} key.empty", "{clause} key.none", "key.empty was released"),
        ("spec/basic.md", "{clause} key.empty", "{clause} key.axes", "a second time"),
        ("spec/released.txt", "key.empty\n", "", "key.empty is not in spec/released.txt"),
        ("reference/masks.py", "def check", 'N = "mask.none"\ndef check', "unlike the text"),
        ("spec/bounds.md", "under as-array,", "under array,", "which is not a choice"),
        ("spec/writes.md", "under wrap:", "under raise:", "no example under the choice wrap"),
        ("spec/writes.md", "- `wrap`:", "- or:", "does not say what the choice wrap means"),
        ("spec/masks.md", ":level: MUST", ":level: SHOULD", "its text does not say so"),
        ("spec/masks.md", "same, Boolean Array Indexing", "same", "names no section"),
        ("spec/masks.md", "Boolean Array Indexing", "Masks", "the section of the standard must"),
        ("spec/terms.md", "`mask.order`", "`mask.orders`", "terms.md cites mask.orders"),
        ("reference/masks.py", '"mask.none"', "NONE", "mask.none is applied by neither"),
        ("reference/masks.py", '"mask.none"', '"masc.none"', "masks.py cites masc.none"),
        ("src/indexspec/gate/new.py", "", "ID = 'view.new'", "new.py cites view.new"),
        ("docs/manual/a.md", "", "See {clause}`this <no.such>`.", "a.md cites no.such"),
        ("adapters/profiles/a.toml", "", "[[choice]]\nclause = 'no.such'", "cites no.such"),
        ("adapters/known/a.toml", "", "when = [{ clauses = ['no.such'] }]", "cites no.such"),
        ("adapters/known/a.toml", "", "rule = 'no.such=clamp'", "cites no.such"),
    ],
)
def test_a_planted_fault(checkout, capsys, file, old, new, fault):
    root, _ = checkout
    path = root / file
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(path.read_text("utf-8").replace(old, new) if old else new, "utf-8")
    assert lint.main(["--root", str(root)]) == 1
    assert fault in capsys.readouterr().out


def test_a_clause_that_the_corpus_never_reaches(checkout, capsys):
    root, cases = checkout
    assert lint.main(["--root", str(root)]) == 0
    cases[:] = [case for case in cases if case.op != "scatter_nd"]
    assert lint.main(["--root", str(root)]) == 1
    assert "coords.scatter has no case in the quick tier" in capsys.readouterr().out
