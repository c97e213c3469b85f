import pytest
from gate_runs import command
from queries import QUERIES

from indexspec.cli import main
from indexspec.model import search
from indexspec.model.clauses import clause, clauses


@pytest.fixture(autouse=True)
def no_base_url(monkeypatch):
    monkeypatch.delenv("INDEXSPEC_BASE_URL", raising=False)


def test_a_clause_has_a_link_only_with_a_base_url(capsys, monkeypatch):
    assert main(["clause", " Mixed.Separated"]) == 0
    output = capsys.readouterr().out
    assert clause("mixed.separated").text in output
    assert "http" not in output
    monkeypatch.setenv("INDEXSPEC_BASE_URL", "https://example.org/")
    main(["clause", "mixed.separated"])
    assert "https://example.org/spec/mixed.html#mixed.separated" in capsys.readouterr().out
    assert main(["clause", "mixed.separated", "--base-url", "javascript:alert(1)"]) == 2


@pytest.mark.parametrize(("words", "first"), QUERIES.items())
def test_words_find_their_clause_first(capsys, words, first):
    assert main(["clause", "--", *words.split()]) == 0
    assert capsys.readouterr().out.startswith(first)


def test_no_words_list_every_clause(capsys):
    main(["clause"])
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(clauses())


def test_a_mistyped_id_gets_the_nearest(capsys):
    assert main(["clause", "mask.ordr"]) == 2
    assert "did you mean 'mask.order'" in capsys.readouterr().err


def test_a_clause_prints_where_the_encoding_lacks_its_signs():
    run = command("indexspec", "clause", "bounds.unsigned", PYTHONIOENCODING="ascii")
    assert run.status == 0
    assert "\\u" in run.output or "\\x" in run.output


def test_every_cue_points_to_clauses():
    assert {id for _, weights in search.index()["cues"] for id in weights} <= clauses().keys()
