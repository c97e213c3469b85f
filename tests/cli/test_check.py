import json

import pytest
from diagnosed_runs import ASSORTED, planted

from indexspec.cli import main


@pytest.fixture
def check(capsys):
    def run(*words, faults=""):
        with planted(faults):
            return main(["check", *words]), capsys.readouterr().out

    return run


def test_backends_stand_side_by_side(check):
    words = "x[[0, 1], [1, 2]]", "--shape=2,3", "--json"
    status, output = check(
        *words, "--backend", "numpy", ASSORTED, "--backend=numpy", faults="outer"
    )
    told = json.loads(output)
    assert status == 1
    assert told["spec"]["shape"] == told["backends"]["numpy"]["shape"] == [2]
    assert told["backends"][ASSORTED]["shape"] == [2, 2]
    assert [own["verdict"] for own in told["backends"].values()] == ["pass", "wrong"]


def test_a_known_deviation_still_deviates_and_shows_its_link(check):
    status, output = check("x[::-1]", "--shape=3", "--backend=torch-cpu")
    assert status == 1
    assert "https://github.com/pytorch/pytorch/issues/" in output


def test_a_declared_choice_is_shown_as_one(check, tmp_path):
    profile = tmp_path / "profile.toml"
    profile.write_text(
        '[[choice]]\nclause = "bounds.read"\nchoice = "clamp"\nsource = "Its manual."'
    )
    words = "x[[9]]", "--shape=3", f"--backend={ASSORTED}", f"--profile={profile}"
    status, output = check(*words, faults="clamps")
    assert status == 0
    assert "declared choice: bounds.read = clamp" in output


def test_checking_nothing_is_no_success(check):
    assert check("x[0]", "--shape=3", "--backend", "numpy", "module:not_installed_anywhere")[0] == 2
    assert check("nonzero(x)", "--shape=3", f"--backend={ASSORTED}")[0] == 2


def test_it_goes_on_to_issue_text(check):
    words = "x[1:, [-1, 0]]", "--shape=3,4", "--dtype=int8", f"--backend={ASSORTED}", "--issue"
    status, output = check(*words, faults="int8")
    assert status == 1
    assert "# [array.select] `x[[1, 0]]`" in output


@pytest.mark.parametrize("expression", ["x[1]", "x[7]"])
def test_the_specification_is_told_as_explain_tells_it(check, capsys, expression):
    words = expression, "--shape=3", "--json"
    specified = json.loads(check(*words, "--backend=numpy")[1])["spec"]
    main(["explain", *words])
    assert specified.items() <= json.loads(capsys.readouterr().out).items()
    assert "outcome" in specified


def test_it_says_what_a_python_list_gives_and_keeps_its_status(check):
    words = "x[[2, 0]]", "--shape=3", "--backend=module:crowded_faults"
    status, output = check(*words)
    assert status == 0
    assert "DEVIATES    with a Python list as the index: int64 (2,) [3, 1]" in output
    (told,) = json.loads(check(*words, "--json")[1])["backends"].values()
    assert (told["verdict"], told["as_list"]["verdict"]) == ("pass", "wrong")
    assert "Python list" not in check("x[[1, 0]]", *words[1:])[1]


def test_a_known_skip_can_be_overridden(check, monkeypatch, tmp_path):
    known = tmp_path / "known.toml"
    known.write_text(
        '[[deviation]]\nid = "vectors"\nclause = "int.select"\nsummary = "Hangs."\n'
        'behaviour = "skip"\nwhen = { rank = 1 }\n'
    )
    monkeypatch.setattr("indexspec.adapters.numpy_like.NumpyAdapter.known", (known,))
    words = "x[1]", "--shape=3", "--backend=numpy"
    status, output = check(*words)
    assert (status, "--no-known" in output) == (2, True)
    assert check(*words, "--no-known")[0] == 0
