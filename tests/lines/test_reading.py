"""What a line is lowered to, how its operands are given, and what is said of a mistake."""

import json
import shlex
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from gate_runs import command

from indexspec.cli import main
from indexspec.model.clauses import clauses
from indexspec.reading import lines, notation
from indexspec.reading.examples import examples_of
from indexspec.reading.given import Given


@pytest.fixture
def explain(capsys):
    def run(line, *words):
        assert main(["explain", *words, "--json", "--", line]) == 0, capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize(
    ("line", "notated"),
    [
        ("w[w > 3]", "y = x > 3; z = x[y]; z"),
        ("w[w >= 4]", "y = x >= 4; z = x[y]; z"),
        ("w.T[[2, 0]]", "y = x.transpose(); z = y[i]; z"),
        (
            "w.transpose(0, 1)[0].clone()",
            "y = swapaxes(x, axis1=0, axis2=1); z = y[0]; w = z.copy(); w",
        ),
        ("row = w[0]; row.index_fill_(0, [1], 9); w", "y = x[0]; put(y, i, 9, axis=0); x"),
        (
            "vmap(w.view(-1)[1:] * 2, w=1)",
            "y = reshape_view(x, (-1,)); z = y[1:]; w = z * 2; vmap(w, x=1)",
        ),
        ("w.gather(1, torch.tensor([[2], [0]]))", "take_along_axis(x, [[2], [0]], axis=1)"),
        ("w.index_add_(0, [1], [[1, 2, 3]])", "put(x, [1], v, axis=0, accumulate=True)"),
        ("w.at[5].get(mode='clip')", 'x.at[5].get(mode="clamp")'),
        ("w[1:] = w[:-1]", "x[1:] = x[:-1]"),
        ("w[0][1:]", "y = x[0]; z = y[1:]; z"),
        ("row = w[0]; row[1] = 9; w", "y = x[0]; y[1] = 9; x"),
        ("vmap(w[0], w=0)", "vmap(x[0], x=0)"),
    ],
)
def test_a_line_is_lowered_to_the_notation(line, notated):
    case = lines.read(line, Given("2,3")).case
    assert notation.expression(case) == notated
    assert notation.text(notation.parse(notation.text(case))) == notation.text(case)


@pytest.mark.parametrize(
    "line",
    [
        ">>> out = h[:, -1]\ntensor([2, 5])",
        "In [3]: h[:, -1]",
        "\ufeff  return h[:, -1]  # the last\r\n",
        "`h[:, \u22121]`",
        "```python\nimport torch\nlast: Tensor = self.h[\n    :, -1\n]\n```",
        "hidden=batch['h'][:, -1],",
        "def last(h):\n    return h[:, -1]\nlast(x)",
        "for own in h[:, -1]:",
    ],
)
def test_a_line_is_read_as_it_was_pasted(explain, line):
    assert explain(line, "--shape=2,3")["values"] == [2, 5]


@pytest.mark.parametrize(
    ("shape", "dtype", "read_as"),
    [
        ("torch.Size([2, 3])", "torch.float32", "float32"),
        ("[2 3]", "bf16", "bfloat16"),
        ("2 x 3", "dtype('int8')", "int8"),
        ("(2, 3)", "torch.float", "float32"),
        ("2\u00d73", "mlx.core.FP16", "float16"),
    ],
)
def test_shapes_and_dtypes_are_read_as_they_print(explain, shape, dtype, read_as):
    told = explain("w[0]", "--shape", shape, "--dtype", dtype)
    assert (told["shape"], told["dtype"]) == ([3], read_as)


@pytest.mark.parametrize(
    "value",
    [
        "tensor([1, 2], device='mps:0')",
        "Array([1, 2], dtype=int32)",
        "[1 2]",
        "1:3",
        "range(1, T)",
        "i32[2] + 1",
        "tensor([1, 2], dtype=torch.int32)",
        "Parameter containing:\ntensor([1, 2], requires_grad=True)",
        "array([1, 2], dtype=int32)",
        "tf.Tensor([1 2], shape=(2,), dtype=int32)",
        "<tf.Tensor: shape=(2,), dtype=int32, numpy=array([1, 2], dtype=int32)>",
    ],
)
def test_operands_are_read_as_they_print(explain, value):
    assert explain("w[i]", "--shape=4", "--let=T=3", f"--let=i={value}")["values"] == [1, 2]


def test_an_operand_comes_from_a_file_that_is_never_unpickled(explain, tmp_path, capsys):
    np.save(tmp_path / "ids.npy", np.asfortranarray([[2, 0], [1, 1]], ">i4"))
    assert explain("w[i]", "--shape=3", f"--let=i={tmp_path}/ids.npy")["values"] == [[2, 0], [1, 1]]
    np.save(tmp_path / "objects.npy", np.array([{}]), allow_pickle=True)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "ids.npy").read_bytes()[:-5])
    (tmp_path / "empty.npy").touch()
    for name in ("objects", "cut", "empty", "absent"):
        assert main(["explain", "w[i]", "--shape=3", f"--let=i={tmp_path}/{name}.npy"]) == 2
        assert f"{name}.npy" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "lets", "named"),
    [
        ("logits[:, -1]", [], "B C"),
        ("h[:, 1:, ::2]", [], "B T-1 (C+1)//2"),
        ("h[:, :128, : h.size(-1) // 2]", [], "B min(T,128) C//2"),
        ("h[:, :-1].reshape(-1, C)", [], "B*(T-1) C"),
        ("h[torch.arange(B), n - 1]", ["n=ones(B, dtype=long)"], "B C"),
        ("h[:, :T, None]", ["T=4"], "B T 1 C"),
        ("h[m]", ["m=[True, False]", "B=2"], "1 T C"),
        ("h[h > 0]", [], "?"),
        ("h[h != -100]", [], "?"),
        ("h[h.sum((1, 2)) >= 0]", [], "? T C"),
        ("h[:, ::512]", [], "B (T+511)//512 C"),
        ("np.repeat(h, T, 0)", [], "B*T T C"),
        ("h[:, 5:, -3:]", [], "B max(T-5,0) min(C,3)"),
        ("h[:, : h[0, 0, 1]]", [], "B ? C"),
        ("h[:, : T % 4]", [], "B ? C"),
        ("h[:, : int(T * 0.5)]", [], "? ? ?"),
        ("h[0] if T > 600 else h[1:, 0]", [], "? ?"),
        ("h[range(B), 0].view(B, 2, -1)", [], "B 2 C//2"),
        ("torch.cat([h[:, 1:], h], 1).sum(0)", [], "2*T-1 C"),
        ("h.gather(2, h.argmax(2, keepdim=True))", [], "B T 1"),
    ],
)
def test_a_shape_of_names_is_answered_in_names(explain, line, lets, named):
    told = explain(line, "--shape=B,T,C", *(f"--let={own}" for own in lets))
    assert told["named_shape"] == named.split()


def test_a_line_on_huge_arrays_gets_its_shape(explain):
    line = "(h[:, None, -1] * 2).float().softmax(-1).view(-1, 10)"
    told = explain(line, "--shape=1000000,1000,1000000")
    assert (told["shape"], told["values"]) == ([10**11, 10], None)
    assert main(["explain", "h[h > 0]", "--shape=100000,100000"]) == 2
    assert main(["check", "h[h.argmax(1)]", "--shape=10000,10000", "--backend=numpy"]) == 2


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("w[0, idx]", "unknown name 'idx'\n  w[0, idx]\n       ^\nGive it a value, as in --let"),
        ("head(w[:, -1], labels)", "Ask about w[:, -1] by itself."),
        ("w[0].median()", "unknown function 'median'"),
        ("lax.max(w[0], 0)", "unknown function 'lax.max'"),
        ("a = [0]; b = [1]; w[a + b]", "give it as list([0]) or as array([0])"),
        ("w[(w % 2).argsort(1)[0] > 0]", "where rounding or a tie decides them"),
        ("w.scater(0, [0], 1)", "    ^\nWrite scatter(input, dim, index, src"),
        ("torch.gather(w, 1)", "write gather(input, dim, index"),
        ("w[0 < w < 2]", "(a < x) & (x < b)"),
        ("w[w > 0 and w < 2]", "write &, | and ~"),
        ("w[0] *= 0.5", "--dtype float32"),
        ("w[{0}]", "give it with --let"),
        ("y = w.cpu(); y[0] = 9; w", "a view that no step of a program can make"),
        ("y = w[0]; z = y.neg_(); w", "no step of a program does this in place"),
        ("w.scatter(0, [[0]], 1); w", "no write that a program can make"),
        ("w[0] = 9; w[w.abs() >= 2]", "not after a write to it"),
        (
            "vmap(w[w.abs()], w=0)",
            "for each member yet\n  vmap(w[w.abs()], w=0)\n         ^",
        ),
        ("grad(w[0].prod(), w)", "a transform takes only what steps of a program give"),
        ("v = ones((2, 3)); grad(v.exp()[1:] * v[1:], v)", "gives this a derivative"),
        ("w = count((4,)); w[w > 0]", "--shape is (2, 3)"),
    ],
)
def test_what_is_not_read_is_pointed_at_with_a_remedy(capsys, line, said):
    assert main(["explain", line, "--shape=2,3"]) == 2
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    "line",
    [
        "w[0, idx]",
        "w[self.n]",
        "w[0] = f(1)",
        "w[pred[0]]",
        "w[:, :half]",
        "w.gather(1, j)",
        "w[long[0]]",
    ],
)
def test_the_hint_for_an_unknown_name_works(capsys, explain, line):
    assert main(["explain", line, "--shape=2,3"]) == 2
    words = shlex.split(capsys.readouterr().err.splitlines()[-1].removesuffix("."))
    lets = [let for option, let in pairwise(words) if option == "--let"]
    assert lets
    assert all(explain(line, "--shape=2,3", f"--let={let}")["outcome"] == "result" for let in lets)


def test_a_print_that_leaves_elements_out_is_refused(capsys):
    assert main(["explain", "w[i]", "--shape=4", "--let=i=tensor([0, 1,  ..., 2, 3])"]) == 2
    assert "leaves elements out" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ("cols = [0, 2]; x[:, cols + [1]]", [[0, 2, 1], [3, 5, 4], [6, 8, 7]]),
        ("x[tuple(torch.triu_indices(3, 3))]", [0, 1, 2, 4, 5, 8]),
        ("x.flat[::4] = 9", [[9, 1, 2], [3, 9, 5], [6, 7, 9]]),
        ("np.array([row[0] for row in x])[1:]", [3, 6]),
        ("x[0] = x[1] = 5", [[5, 5, 5], [5, 5, 5], [6, 7, 8]]),
        ("x[0], x[1] = x[1], x[0]", [[3, 4, 5], [3, 4, 5], [6, 7, 8]]),
        ("torch.vmap(lambda row: row[1:])(x)", [[1, 2], [4, 5], [7, 8]]),
        ("jnp.take(x[0], jnp.array([1, -1]))", [1, 2]),
    ],
)
def test_a_line_means_what_python_makes_of_it(explain, line, values):
    assert explain(line, "--shape=3,3")["values"] == values


def test_each_reading_is_shown_where_nothing_decides(explain):
    told = explain("logits.max(1)[1]", "--shape=8,10")
    assert (told["outcome"], told["shape"]) == ("ambiguous", None)
    shapes = {tuple(each["libraries"]): each["shape"] for each in told["readings"]}
    assert shapes == {("numpy", "jax"): [], ("torch",): [8]}
    assert explain("logits.max(1)[1]", "--shape=8,10", "--profile=torch")["shape"] == [8]
    assert explain("logits.max(dim=1)[1]", "--shape=8,10")["readings"] == []


@pytest.mark.parametrize(
    ("line", "outcome", "shape"),
    [
        ("x[0, :, i]", "result", [3, 2]),
        ("x[0, :, i].sum(0)", "result", [2]),
        ("x[[[0, 1], [1, 0]]]", "result", [2, 4]),
        ("x[0, 0].gather(0, i - 1)", "refused", None),
        ("x[::-1]", "unknown", None),
    ],
)
def test_a_profile_shows_what_its_framework_gives(explain, line, outcome, shape):
    told = explain(line, "--shape=2,3,4", "--let=i=[0, 1]", "--profile=torch")
    assert told["outcome"] == "result"
    assert (told["framework"]["outcome"], told["framework"]["shape"]) == (outcome, shape)


def test_a_refusal_within_a_line_is_the_answer(explain):
    told = explain("w[i[5]].sum()", "--shape=3", "--let=i=[0, 1]")
    assert (told["outcome"], told["refusal"]["clause"]) == ("refused", "bounds.integer")


def test_the_gate_takes_a_line():
    case = "w = torch.arange(6).view(2, 3); out = w.gather(dim=1, index=w % 2)"
    source = str(Path(lines.__file__).parents[2])
    run = command("indexspec", "run", "--backend=numpy", f"--spec-case={case}", PYTHONPATH=source)
    assert run.status == 0, run.output
    assert [step.op for step in lines.read(case).case.program.steps] == ["%", "take_along_axis"]


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        ("w[w > 0][::2] * 2", []),
        ("w[: w.shape[0] - 1, torch.arange(2)]", []),
        ("w[w.abs() > 0]", ["w.abs()"]),
        ("w[w > 0.3]", []),
        ("w[w * 0.3 > 1]", ["w * 0.3 > 1"]),  # which no program defines
        ("w.at[0].add(1, unique_indices=True)", ["w.at[0].add(1, unique_indices=True)"]),
        ("w[1][: w[0].shape[0]]", ["w[0]"]),
        ("w[: w[0, 1]]", ["w[0, 1]"]),
        ("w[w >= 2].unsqueeze(0).sum()", []),
        ("w.cpu()[0]", ["w.cpu()"]),
        ("w[0].prod()", ["w[0].prod()"]),
        ("w[0] *= 2", []),
    ],
)
def test_what_no_step_says_is_recorded(explain, line, parts):
    assert explain(line, "--shape=2,3")["worked_out"] == parts


@pytest.mark.parametrize("view", ["x.T", "x[1:]", "x[::2].T", "x.T[1:]", "x[1:][:, 1]"])
def test_an_operand_that_is_a_view_is_written_through(explain, view):
    x = np.arange(6).reshape(3, 2)
    eval(view, {"x": x})[0] = 9  # noqa: S307
    assert explain("y[0] = 9; x", "--shape=3,2", f"--let=y={view}")["values"] == x.tolist()


def test_an_example_means_the_same_to_the_gate_and_to_explain():
    for example in (example for rule in clauses().values() for example in examples_of(rule)):
        text = "\n".join([*example.setup, example.operation])
        assert lines.read(text, choices=example.choices).case == example.case, text
