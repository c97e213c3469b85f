import json
import subprocess
import sys

import pytest

from indexspec.cli import main
from indexspec.model import limits
from indexspec.model.case import ViewOf
from indexspec.model.clauses import clauses
from indexspec.reading import explanation
from indexspec.reading.examples import examples_of
from indexspec.reference import meanings

TRILLION = "1000000,1000000"


@pytest.fixture
def explain(capsys):
    def run(*words):
        assert main(["explain", *words, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_the_text_gives_the_shape_each_axis_and_the_clauses(capsys):
    assert main(["explain", "x[0, :, [0, 1]]", "--shape", "2,3,4"]) == 0
    output = capsys.readouterr().out
    assert "shape    (2, 3)" in output
    assert "[[0, 4, 8], [1, 5, 9]]" in output
    assert "0: length 2, from the index arrays\n  1: length 3, from axis 1 of x" in output
    assert output.index("int.select") < output.index("mixed.separated")


@pytest.mark.parametrize(
    ("given", "shape"),
    [("2,3", [2, 3]), ("(2, 3)", [2, 3]), ("2x3", [2, 3]), ("(5,)", [5]), ("", []), ("()", [])],
)
def test_shapes_are_read_as_people_write_them(explain, given, shape):
    assert explain("x[...]", "--shape", given)["shape"] == shape


def test_djl_spelling_and_named_operands(explain):
    told = explain('x.get("*, {}", m)', "--shape=2,3", "--let", "m=[True, False, True]")
    assert told["values"] == [[0, 2], [3, 5]]


def test_a_refusal_names_its_clause_and_a_choice_lifts_it(explain):
    words = "x[i]", "--shape=3,3", "--let=i=eye(3)"
    assert explain(*words)["refusal"]["clause"] == "coerce.float"
    assert explain(*words, "--float-index=mask")["values"] == [0, 4, 8]
    assert explain("x[[9]]", "--shape=3", "--profile=jax")["values"] == [2]
    assert explain("x[[9]]", "--shape=3", "--dtype=float32", "--choice=bounds.read=fill")[
        "values"
    ] == ["nan"]


def test_a_trillion_elements_are_not_built(explain):
    assert explain("x[-1, [5, 7]]", "--shape", TRILLION)["values"] == [999999000005, 999999000007]
    assert explain("x[::3, None]", "--shape", TRILLION)["shape"] == [333334, 1, 1000000]
    assert explain("x[1000000]", "--shape", TRILLION)["refusal"]["clause"] == "bounds.integer"
    assert "write.duplicates" in explain("x[0, [1, 1]] = 5", "--shape", TRILLION)["clauses"]
    assert main(["explain", "nonzero(x)", "--shape", TRILLION]) == 2


def test_not_building_x_changes_no_answer(monkeypatch):
    examples = [example for rule in clauses().values() for example in examples_of(rule)]
    built = [explanation.explain(example.case, example.choices) for example in examples]
    monkeypatch.setattr(meanings, "source", lambda case, trace: limits.within("x", 1, 0))
    compared = 0
    for example, whole in zip(examples, built, strict=True):
        case = example.case
        if (
            case.transforms
            or not case.operation.moves
            or ViewOf in map(type, (*case.key, case.value))
        ):
            continue
        if case.beside_eager or (whole.answer.undefined and case.combine in ("multiply", "mean")):
            continue
        unbuilt = explanation.explain(case, example.choices)
        assert unbuilt.shape == whole.shape, case
        by_the_values = {"result.subnormal", "reduce.overflow", "reduce.nan"}
        assert {*whole.answer.clauses} - {*unbuilt.answer.clauses} <= by_the_values, case
        if unbuilt.values is not None:
            assert unbuilt.values.tobytes() == whole.values.tobytes()
            compared += 1
    assert compared > 100


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["x[0, ;]", "--shape=3"], "invalid syntax\n  x[0, ;]\n       ^"),
        (["x[0, j]", "--shape=3,3"], "unknown name 'j'\n  x[0, j]\n       ^"),
        (["x[0]"], "--shape"),
        (["x[0]", "--shape=2,-3"], "--shape takes"),
        (["x[0]", "--shape=3", "--dtype=flaot32"], "did you mean 'float32'"),
        (["x = [1, 2]; x[0]", "--shape=3"], "--shape is (3,)"),
        (["x[m]", "--shape=3", "--let=m"], "NAME=ARRAY"),
        (["x[0]", "--shape=3", "--choice=bounds.read=clmap"], "did you mean 'clamp'"),
    ],
)
def test_a_mistake_gets_its_cause(capsys, words, cause):
    assert main(["explain", *words]) == 2
    assert cause in capsys.readouterr().err


def test_an_expression_is_never_run(tmp_path):
    assert main(["explain", f"x[open({str(tmp_path / 'made')!r}, 'w')]", "--shape=3"]) == 2
    assert not list(tmp_path.iterdir())


def test_a_program_shows_every_output_and_what_shares_memory(explain, capsys):
    words = "y = x[1:]; z = x[[0]]; y[0] = 9; y, z", "--shape=3"
    told = explain(*words)
    outputs = {name: own["values"] for name, own in told["outputs"].items()}
    assert outputs == {"y": [9, 2], "z": [0], "x": [0, 9, 2]}
    assert sorted(told["sharing"]) == [["y", "x", True], ["y", "z", False], ["z", "x", False]]
    main(["explain", *words])
    output = capsys.readouterr().out
    assert "x after  int64 (3,) [0, 9, 2]" in output
    assert "y shares memory with x" in output


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("y = x[7]; y", "refused  index 7 is outside axis 0, of length 3 (bounds.integer)"),
        ("y = x * 2; z = y[[7]]; z + 1", "refused  step 2, y[[7]]: index 7 is outside"),
        ("y = x[7]; z = x + 1; z", "undefined, since step 1, x[7], is refused but not used"),
        ("grad(x[1:] * 2, x)", "result   float32 (2,) [2.0, 4.0]"),
        ("row = x[1:]; row[0] = 9; row", "row shares memory with x"),
        ("x[[0, 1]][0] = 9", "x[[0, 1]] is a copy, so the write misses x"),
        ("x.at[[0, 0]].max([5, 7])", "the max of the values sent to a position, with its own"),
        ("i = [[0], [2]]; vmap(x[i], i=0)", "2 members"),
        ("jvp(x[[0, 0]], x)", "the result's derivative"),
    ],
)
def test_each_kind_of_case_says_what_it_gives(capsys, line, said):
    assert main(["explain", line, "--shape=3", "--dtype=float32"]) == 0
    assert said in capsys.readouterr().out


def test_a_profile_says_where_its_framework_deviates(explain):
    def deviations(line, profile):
        told = explain(line, "--shape=2,3,4", f"--profile={profile}")
        return [own["clause"] for own in told["deviations"]]

    assert "mixed.separated" in deviations("t[0, :, [0, 1]]", "torch")
    assert "slice.negative-step" in deviations("t[0][::-1].sum()", "torch")
    assert deviations("t[0, :, [0, 1]]", "numpy") == deviations("t[0]", "torch") == []


@pytest.mark.parametrize("profile", ["mlx", "tensorflow", "sparse", "cupy", "zarr", "tinygrad"])
@pytest.mark.parametrize("line", ["x[::2]", "x[:9, -1]", "x[[1, 0]]"])
def test_an_everyday_key_is_not_taken_for_a_corner(explain, line, profile):
    assert explain(line, "--shape=2,3,4", f"--profile={profile}")["deviations"] == []


@pytest.mark.parametrize(("factor", "values"), [(0.5, [1.5, 2.5]), (0.3, None)])
def test_a_number_that_half_precision_cannot_hold_gives_no_values(explain, factor, values):
    line = f"a = torch.tensor([3.0, 5.0], dtype=torch.float16); a[[0, 1]].multiply({factor})"
    assert explain(line)["values"] == values


def test_explaining_loads_no_backend_and_no_corpus():
    program = (
        "import sys; from indexspec.cli import main; main(['explain', 'w[w > 0]', '--shape=3'])\n"
        "sys.exit(any(f'indexspec.{name}' in sys.modules for name in ('adapters', 'corpus')))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0
