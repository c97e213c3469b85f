import pickle
import random

import numpy as np
import pytest
from drawn_programs import drawn
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from msgspec.structs import replace

from indexspec.model.case import LAYOUTS, Array, Coins, Count, Drawn, Given, Slice, ViewOf, one_call
from indexspec.model.clauses import clauses
from indexspec.model.contents import contents, written_out
from indexspec.model.errors import InputError, LimitError
from indexspec.model.operations import OPERATIONS, Operation
from indexspec.reading import frameworks
from indexspec.reading.examples import examples_of
from indexspec.reading.notation import (
    NotationError,
    key_text,
    parse,
    parse_array,
    show,
    text,
)
from indexspec.reference.cases import permitted

seeded = settings(max_examples=200, derandomize=True, deadline=None, database=None)
X = {"x": Array("int64", (2, 3))}

shapes = hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)
layouts, places = st.sampled_from(LAYOUTS), st.sampled_from(["device", "host", "numpy"])
dtypes = st.sampled_from(["bool", "int8", "int64", "uint64", "float16", "float64", "complex128"])
# Text has one NaN of each sign; other payloads are written with a recipe.
values = hnp.arrays(dtypes, shapes).map(
    lambda a: np.where(a != a, np.nan, a) if (a != a).any() else a
)
recipes = st.sampled_from([Count(), Count(5), Drawn(0, 2, 7), Coins(30, 1), (1, 0)])
arrays = st.one_of(
    st.builds(written_out, values),
    st.builds(written_out, values, layouts, places),
    st.builds(Array, dtypes, shapes, recipes, layouts, places),
)
integers = st.integers(-(2**70), 2**70)
bounds = st.none() | integers | st.floats(allow_nan=False, allow_infinity=False)
basic = st.one_of(integers, st.none(), st.just("..."), st.builds(Slice, bounds, bounds, bounds))
aliases = st.builds(ViewOf, st.lists(basic, max_size=2).map(tuple))
keys = st.lists(basic | arrays, max_size=5).map(tuple)
axes, indices = st.none() | st.integers(-3, 3), st.tuples(arrays)
cases = st.one_of(
    st.builds(one_call, st.just("getitem"), arrays, keys, mode=st.sampled_from([None, "fill"])),
    st.builds(
        one_call,
        st.just("setitem"),
        arrays,
        keys | st.tuples(aliases),
        arrays | aliases,
        mode=st.sampled_from([None, "drop"]),
        combine=st.sampled_from(["replace", "accumulate", "augment"]),
        host_reads=st.booleans(),
    ),
    st.builds(one_call, st.sampled_from(["take", "repeat"]), arrays, indices, axis=axes),
    st.builds(
        one_call,
        st.sampled_from(["put", "put_along_axis"]),
        arrays,
        indices,
        arrays,
        axis=axes,
        mode=st.sampled_from([None, "wrap"]),
        combine=st.sampled_from(["replace", "accumulate"]),
        runs=st.integers(1, 3),
        levels=st.sampled_from([(), (("chunks", "ones"),), (("i", "2.0"), ("storage", "csr"))]),
        spelling=st.none() | st.text(max_size=6) | st.just("x[*]"),
    ),
)


def meaning(case):
    """The case with each operand as its bits, however its values were given."""
    return case.map_arrays(lambda a: replace(a, values=contents(a).tobytes()))


@seeded
@given(cases)
def test_a_printed_case_parses_to_itself(case):
    assert meaning(parse(text(case))) == meaning(case)


@seeded
@given(keys)
def test_a_printed_key_parses_to_itself(key):
    again = parse(f"x[{key_text(key)}]", X).key
    assert meaning(one_call("getitem", X["x"], again)) == meaning(one_call("getitem", X["x"], key))


def shuffled(case, dice):
    """The program with its inputs in another order, where none is a view."""
    program = case.program
    if any(isinstance(given, ViewOf) for given in program.inputs):
        return case
    order = [0, *dice.sample(range(1, len(program.inputs)), len(program.inputs) - 1)]

    def moved(ref):
        return Given(order.index(ref.number)) if isinstance(ref, Given) else ref

    program = replace(
        program,
        inputs=tuple(program.inputs[number] for number in order),
        steps=tuple(step.map_refs(moved) for step in program.steps),
        outputs=tuple(map(moved, program.outputs)),
    )
    transforms = [
        replace(t, wrt=order.index(t.wrt)) if hasattr(t, "wrt") else t for t in case.transforms
    ]
    return replace(case, program=program, transforms=tuple(transforms))


@pytest.mark.parametrize("seed", range(180))
def test_a_printed_program_parses_to_itself(seed):
    case = shuffled(parse(drawn(seed)), random.Random(seed))
    assert meaning(parse(text(case))) == meaning(case)


@pytest.mark.parametrize(
    "steps",
    [
        'y = x.oindex.at[[1], [7]].get(mode="fill"); y',
        'y = x + 1; y.vindex.at[[0], [9]].max(2, mode="drop", include_self=False); y',
        'y = x[0]; put(y, [4], 1, mode="wrap", reduce="min", include_self=False); x',
        "a = view(x.transpose(1, 0)); b = view(a[1:]); b[0] = a[0]; b, x",
        "a = view(x[0, 0]); take(x, a)",
        "v = count(3); a = view(v[1:]); v[0] = 5; a",
        "y = x.transpose((0, 1)); z = y[np.int8(1):]; z",
    ],
)
def test_each_kind_of_step_and_input_survives_printing(steps):
    case = parse(steps, X)
    assert parse(text(case)) == case


def test_a_new_operation_is_read_and_printed_from_its_row(monkeypatch):
    turn = Operation("turn", sizes="shift", options=("axis",))
    monkeypatch.setitem(OPERATIONS, "turn", turn)
    monkeypatch.setattr(frameworks, "BY_NAME", frameworks._by_name())
    case = parse("turn(x, 2, axis=-1)", X)
    assert case == one_call("turn", X["x"], sizes=(2,), axis=-1)
    assert text(case).endswith("; turn(x, 2, axis=-1)")
    program = parse("turn(x[0], shift=1)[1:]", X)
    assert parse(text(program)) == program


def test_every_example_survives_printing():
    for clause in clauses().values():
        for example in examples_of(clause):
            assert meaning(parse(text(example.case))) == meaning(example.case), example.operation


@pytest.mark.parametrize(
    ("spelt", "plain"),
    [
        ('x.get("*, 0")', "x[:, 0]"),
        ('x.get("null, ..., 1:3")', "x[None, ..., 1:3]"),
        ('x.get("{}, {}:{}", [1], 0, 2)', "x[[1], 0:2]"),
        ('x.get("{}, ::{}", null, -1)', "x[None, ::-1]"),
        ('x.set("0, *", 7)', "x[0, :] = 7"),
        ("x[*, *]", "x[:, :]"),
        ("x[slice(1), np.newaxis, Ellipsis]", "x[:1, None, ...]"),
        ("x[torch.tensor([true, false])]", "x[[True, False]]"),
        ("take(x, [0], dim=1)", "take(x, [0], 1)"),
        ("x.at[0].set(1)", "x[0] = 1"),
        ("x.at[0].augment(1)", "x[0] += 1"),
        ("\ufeff  i = [0]\r\n  x[i]  ", "x[[0]]"),
        ('x[0] = float("-inf")', "x[0] = -inf"),
        ("x[0] = complex(0, 1)", "x[0] = 1j"),
    ],
)
def test_spellings(spelt, plain):
    assert parse(spelt, X) == parse(plain, X)


@pytest.mark.parametrize(
    ("given", "cause", "at"),
    [
        ("takee(x, [0])", "did you mean 'take'", "takee"),
        ("x[0, rows]", "unknown name 'rows'", "rows"),
        ("é = [0]; x[é, rows]", "unknown name 'rows'", "rows"),
        ("i = [0]\nx[i, 0:nan]", "a slice bound is a finite number", "nan"),
        ("x[[[0], [0, 1]]]", "differ in length", "[[0], "),
        ('x[array([0], "int9")]', "unknown dtype 'int9'", '"int9"'),
        ('x[array([300], "int8")]', "int8" if np.__version__ >= "2" else "too large", "array"),
        ('x[array([1e308], "float32")]', "too large for the dtype", "array"),
        ('x[full((99, 99), 1e308, "float32")]', "too large for the dtype", "full"),
        ("take(x, [0], axes=1)", "unexpected keyword argument 'axes'", "axes"),
        ("x[{}]", "has no argument", "{}"),
        ("x[9**9**9]", "exponent", "9**9**9"),
        ("x[zeros((1, None))]", "expected one number", "zeros"),
        ("y = x[0]; x[: len(y)]", "no shape or value from a step", "len"),
        ("x[__import__('os').getpid()]", "unknown function 'getpid'", "getpid"),
        ("x[0 1]", "invalid syntax", "0 1"),
    ],
)
def test_an_error_points_at_its_cause(given, cause, at):
    with pytest.raises(NotationError) as caught:
        parse(given, X)
    message, line, caret = str(caught.value).split("\n")
    assert cause in message
    assert line[caret.index("^") :].startswith(at)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)  # noqa: S301


@pytest.mark.parametrize(
    "given",
    [
        "",
        "x[" + "0," * 60_000 + "]",
        "x[" + "[" * 90 + "]" * 91,
        "x[" + "(" * 5000 + ")" * 5000 + "]",
        "x[" + "-" * 50_000 + "1]",
        "x[" + "9" * 5000 + "]",
        "x[2**256 * 4]",
        "x[zeros((" + "1," * 33 + "))]",
        "x[eye(10**6)]",
        "x[\0]",
        "x['\ud800']",
    ],
    ids=lambda given: ascii(given[:12]),
)
def test_text_past_a_limit_is_an_input_error(given):
    with pytest.raises(InputError):
        parse(given, X)


def test_a_huge_operand_or_result_is_refused_before_it_is_built():
    for huge in ("x = count((2**20, 2**20)); x[0]", "tile(x, 2**40)", "repeat(x, 2**40)"):
        with pytest.raises(LimitError):
            permitted(parse(huge, X))
    (result,) = permitted(parse("x = count((2, 0)); one_hot(x, 2**40)")).results
    assert result.shape == (2, 0, 2**40)


def test_showing_values():
    assert show(contents(parse_array("[[1, 2], [3, 4]]"))) == "[[1, 2], [3, 4]]"
    assert show(np.arange(100)) == "[0, 1, 2, 3, 4, 5, 6, 7, ..., 97, 98, 99] (flattened)"


@pytest.mark.parametrize(
    ("said", "dtype"),
    [
        ("int", "int64"),
        ("float", "float64"),
        ("torch.int", "int32"),
        ("torch.long", "int64"),
        ("torch.half", "float16"),
        ("torch.float", "float32"),
        ("torch.double", "float64"),
    ],
)
def test_a_dtype_alias_means_what_its_library_means(said, dtype):
    assert parse_array(f"torch.tensor([1], dtype={said})").dtype == dtype


def test_astype_converts_the_values_and_does_not_count_again():
    assert contents(parse("x = count((300,)).astype(uint8); x[0]").x)[255:258].tolist() == [
        255,
        0,
        1,
    ]
    assert set(contents(parse("x = count((9,), bool).astype(int32); x[0]").x).tolist()) == {0, 1}
