import json
from functools import partial

import numpy as np
import pytest
from diagnosed_runs import ASSORTED, planted

from indexspec.adapters.numpy_like import NumpyAdapter
from indexspec.cli import main
from indexspec.model.outcome import Blob, Observed
from indexspec.session.session import Settings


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
    assert "for `x[[1, 0]]` with int8" in output


@pytest.mark.parametrize("expression", ["x[1]", "x[7]"])
def test_the_specification_is_told_as_explain_tells_it(check, capsys, expression):
    words = expression, "--shape=3", "--json"
    specified = json.loads(check(*words, "--backend=numpy")[1])["spec"]
    main(["explain", *words])
    assert specified.items() <= json.loads(capsys.readouterr().out).items()
    assert "outcome" in specified


def test_it_says_what_a_python_list_gives_and_fails_if_that_is_wrong(check):
    words = "x[[2, 0]]", "--shape=3", "--backend=module:crowded_faults"
    status, output = check(*words)
    assert status == 1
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


def test_a_line_is_checked_as_it_is_written(check):
    words = "last = w[[0, 1], w.argmax(axis=1) - 1]", "--shape=2,3", "--backend=numpy"
    status, output = check(*words)
    assert status == 0
    assert "y = argmax(x, axis=1); z = y - 1; w = x[i, z]; w" in output


@pytest.mark.parametrize(
    ("line", "backend", "part"),
    [
        ("w[[0, 1], w.argmin(1)]", "numpy", "w.argmin(1)"),
        ("w[0].prod()", "numpy", "w[0].prod()"),
        ("w[w * 0.3 > 1]", "numpy", "w * 0.3"),
        ("w[1:].gather(1, w[:1])", "numpy", "w[1:].gather"),
        ("w.gather(1, w - 3)", "torch-cpu", "w.gather"),
    ],
)
def test_a_part_that_is_not_run_as_written_is_pointed_at(capsys, line, backend, part):
    assert main(["check", line, "--shape=2,3", f"--backend={backend}"]) == 2
    said = capsys.readouterr().err
    assert f"  {line}\n  {' ' * line.index(part)}^\n" in said
    assert "indexspec watch" in said


@pytest.mark.parametrize(
    ("line", "options", "backend", "status", "spelling"),
    [
        (
            "out.scatter_add_(0, tok[:, None].expand(-1, 16), y)",
            ["--shape=3,32", "--dtype=float32", "--let=tok=[2, 0]", "--let=y=float32[2, 16]"],
            "torch-cpu",
            1,
            "[] then expand then scatter_add_",
        ),
        ("x[::2] = x[:8][:5]", ["--shape=10"], "numpy", 1, "[] then [] then []"),
        ("x.unfold(0, 2, 3)[0] = 9", ["--shape=6"], "torch-cpu", 0, "unfold then []"),
        (
            "x.T.flatten(0, 1).contiguous().mul(2).float().max(0).indices",
            ["--shape=2,3"],
            "torch-cpu",
            0,
            "T then flatten then contiguous then mul then float then max",
        ),
        (
            "lax.dynamic_slice(x, (p,), (3,))",
            ["--shape=4", "--let=p=array(9)"],
            "jax-cpu",
            0,
            "dynamic_slice",
        ),
    ],
)
def test_the_lines_own_functions_run(check, line, options, backend, status, spelling):
    found, output = check(line, *options, f"--backend={backend}", "--json")
    told = json.loads(output)["backends"][backend]
    assert (found, list(told["spellings"]), told["known"]) == (status, [spelling], bool(status))


def test_it_says_whether_backends_give_the_same_answer(check):
    backends = "--backend", "torch-cpu", "jax-cpu"
    status, output = check("x[[7]]", "--shape=3", *backends)
    assert status == 0
    assert "The backends differ.\n  torch-cpu: raises\n  jax-cpu: int64 (1,) [2]" in output
    told = json.loads(check("x.repeat(2)", "--shape=2", *backends, "--json")[1])
    assert [each["values"] for each in told["backends"].values()] == [[0, 1, 0, 1], [0, 0, 1, 1]]
    assert told["same_answer"] is False
    assert json.loads(check("x[1:]", "--shape=2", *backends, "--json")[1])["same_answer"] is True


def test_an_operand_may_be_a_view_of_another(check):
    status, output = check("y[0] = 9; x", "--shape=3,2", "--let=y=x.T", "--backend=numpy")
    assert status == 0
    assert "conforms    int64 (3, 2) [[9, 1], [9, 3], [9, 5]]" in output
    # NumPy loses this overlap, which a copy of x[:5] would hide.
    assert check("x[::2] = y", "--shape=10", "--let=y=x[:5]", "--backend=numpy")[0] == 1


def test_a_refused_program_names_its_step_and_clause(check):
    words = "y = x + 1; z = y[[7]]; z * 2", "--shape=3", "--backend=numpy"
    assert "refused: step 2, z = y[i]: index 7" in check(*words)[1]
    refusal = json.loads(check(*words, "--json")[1])["spec"]["refusal"]
    assert (refusal["step"], refusal["clause"]) == (1, "bounds.read")


def test_a_program_shows_each_output_of_each_backend(check):
    status, output = check("y = x[1:]; y[0] = 9; y", "--shape=3", "--backend=numpy", "--json")
    told = json.loads(output)
    for side in (told["spec"], told["backends"]["numpy"]):
        assert side["outputs"]["x"]["values"] == [0, 9, 2]
        assert side["sharing"] == [["y", "x", True]]
    assert status == 0


def test_a_line_with_a_known_deviation_in_one_step_is_run_and_names_it(check):
    status, output = check("w[w > 0][::-1]", "--shape=3", "--backend=torch-cpu")
    assert status == 1
    assert "known: A slice with a negative step is refused" in output


def test_a_mode_is_also_run_beside_eager(check, monkeypatch):
    def accepts(adapter, case, spelling):
        return Observed(spelling.name, "returned", (Blob.of(np.zeros(1, "int64")),))

    words = "x[[0]]", "--shape=3", "--backend=numpy"
    monkeypatch.setattr("indexspec.cli.check.Settings", partial(Settings, in_process=True))
    monkeypatch.setattr("indexspec.adapters.observing._beside_eager", accepts)
    assert check(*words)[0] == 0
    monkeypatch.setattr(NumpyAdapter, "features", ("comparison with eager mode",))
    status, output = check(*words)
    assert (status, "mode.agreement" in output) == (1, True)


@pytest.mark.parametrize(
    ("line", "options", "backend", "said"),
    [
        ("np.roll(np.arange(4), np.uint64(1))", [], "numpy", "conforms    int64 (4,) [3, 0, 1, 2]"),
        (
            "lax.dynamic_update_slice(g, g[:1, :2], (2, 3))",
            ["--shape=2,3"],
            "jax-cpu",
            "conforms    int64 (2, 3) [[0, 1, 2], [3, 0, 1]]",
        ),
        ("torch.diagonal_scatter(g, g[0, :2])", ["--shape=2,3"], "torch-cpu", "cpu  conforms"),
        ("lax.dynamic_update_slice(g, g[9], (0, 0))", ["--shape=2,3"], "numpy", "refused: "),
        (
            "i = torch.tensor([2, 0]); vmap(x.index_select(0, i), i=0)",
            ["--shape=3"],
            "torch-cpu",
            "expected as in eager mode: int64 (2, 1) [[2], [0]]",
        ),
    ],
)
def test_unusual_operands_reach_the_framework(check, line, options, backend, said):
    assert said in check(line, *options, f"--backend={backend}")[1]
