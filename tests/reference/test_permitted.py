"""What only the gate asks of the reference: other choices, and the other operations."""

from itertools import product

import numpy as np
import pytest

from indexspec.judging.rules import answers
from indexspec.model.case import one_call
from indexspec.model.clauses import clauses
from indexspec.model.contents import written_out
from indexspec.model.errors import InputError, LimitError
from indexspec.reading.notation import parse
from indexspec.reference import meanings
from indexspec.reference.cases import permitted

V, X, T = "x = [10, 11, 12];", "x = count((2, 3));", "x = count((2, 3, 4));"
F, F32 = "x = zeros(3);", 'x = zeros(1, "float32");'
HALF, C64 = "x = zeros(2, bfloat16);", "x = zeros(1, complex64);"
AS_ARRAY = "bounds.integer=as-array"
FLUSH = "result.subnormal=flush"


def answer(case, rules=""):
    """`rules` are choices, as clause=choice, and named rules."""
    return next(answers(rules.split(), parse(case), None, {}))


def outcome(found):
    assert set(found.clauses) <= clauses().keys()
    parts = [str(result.tolist()) for result in found.results]
    if found.refusal:
        parts.append(
            f"{type(found.refusal).__name__.removesuffix('Refusal')} {found.refusal.clause}"
        )
    return " or ".join(parts) or "undefined"


# fmt: off
OUTCOMES = [
    (V + "x[-9]", AS_ARRAY + " bounds.read=clamp", "10"),
    (V + "x[2**63 - 1]", AS_ARRAY + " bounds.read=clamp", "12"),
    (V + "x[2**63]", AS_ARRAY + " bounds.read=clamp", "12 or HugeIndex bounds.integer"),
    (V + "x[-2**63]", AS_ARRAY + " bounds.read=clamp", "10"),
    (V + "x[-2**63 - 1]", AS_ARRAY + " bounds.read=clamp", "10 or HugeIndex bounds.integer"),
    (V + "x[3] = 0", AS_ARRAY + " bounds.write=drop", "[10, 11, 12]"),
    (X + "x[:, 3]", AS_ARRAY + " bounds.read=clamp", "[2, 5]"),
    (X + "x[2, []]", AS_ARRAY, "Index bounds.empty-result"),
    (V + 'x.at[3].get(mode="clamp")', "", "12"),
    (V + 'take(x, -2**70, mode="clamp")', "", "10"),
    (V + 'take(x, 2**70, mode="clamp")', "", "12"),
    (V + 'take(x, array([2**63], "uint64"), mode="clamp")', "", "[12]"),
    (V + 'take(x, drawn(99, low=-4, high=3))', "", "Index bounds.take"),
    (V + 'take(x, drawn(99, low=0, high=4))', "", "Index bounds.take"),
    (V + 'take(x, [2**63 - 2, 1 - 2**63], mode="wrap")', "", "[10, 12]"),
    (V + 'take(x, 2**70, mode="wrap")', "", "undefined"),
    (V + 'take(x, -2**70, mode="wrap")', "", "undefined"),
    (V + 'take(x, array([2**63], "uint64"), mode="wrap")', "", "undefined"),
    (V + "x[2**70]", AS_ARRAY + " bounds.read=wrap", "undefined"),
    (V + "x[[1.0 * 2**63]]", "coerce.float=integer bounds.read=wrap", "undefined"),
    (V + "x[[-1e300]]", "coerce.float=integer bounds.read=wrap", "undefined"),
    (V + "x[[1.0 * 2**62]]", "coerce.float=integer bounds.read=wrap", "[11]"),
    (V + "x[[1.0 * 2**63, -1.5 * 2**63]]", "coerce.float=integer bounds.read=clamp", "[12, 10]"),
    (X + "take(x, [1], -2)", "", "[[3, 4, 5]]"),
    ("x = array(7); take(x, [1], 0)", "", "Index bounds.take"),
    ("x = [False]; x[0] = 1j", "", "[True]"),
    ("x = [nan]; one_hot(x, 2)", "", "undefined"),
    (V + "take(x, -2**70)", "", "HugeIndex bounds.take"),
    (V + "x[2**63 - 2]", "", "Index bounds.integer"),
    (X + "x[1]", "coerce.float=flat-take", "[3, 4, 5]"),
    (V + "masked_fill(x, [True], [1, 2])", "", "undefined"),
    (V + 'put(x, [4], 0, mode="wrap")', "", "[10, 0, 12]"),
    (V + 'take_along_axis(x, [4], 0, mode="clamp")', "", "[12]"),
    (V + "put_along_axis(x, [4], 0, 0)", "", "Index bounds.write"),
    (V + "scatter_nd(x, [[4]], 0)", "", "Index bounds.write"),
    ("x = zeros((0, 3)); put(x, [3], 0, 1)", "", "Index bounds.empty-result"),
    ("x = zeros((3, 0)); take(x, [3], 0)", "", "[[]] or Index bounds.empty-result"),
    ('x = zeros(0); take(x, [0], mode="wrap")', "", "Index bounds.empty-axis"),
    ('x = zeros((0, 0)); x[:, [0]]', "bounds.read=clamp", "[] or Index bounds.empty-axis"),
    ('x = zeros(0); x[[0]] = 1', "bounds.write=drop", "[] or Index bounds.empty-axis"),
    ("x = [False]; x[[0, 1]]", "bounds.read=fill", "[False, True]"),
    ("x = [1j]; x[[1]]", "bounds.read=fill", "[(nan+0j)]"),
    ("x = ones((2, 3)); x[[0, 2, 2, 0], [0, 0, 3, 3]]", "bounds.read=fill", "[1.0, nan, nan, nan]"),
    ("x = ones((1, 1, 2)); x[:, [0, 1]]", "bounds.read=fill", "[[[1.0, 1.0], [nan, nan]]]"),
    ("x = ones((2, 1)); x[:, [1, 0]]", "bounds.read=fill", "[[nan, 1.0], [nan, 1.0]]"),
    (V + "x[[3.0]]", "coerce.float=integer", "Index bounds.read"),
    (V + "x[[1e300, -1e300]]", "coerce.float=integer bounds.read=clamp", "[12, 10]"),
    (V + "x[[0.0, inf]]", "coerce.float=integer", "Index coerce.float"),
    (V + "take(x, [1.5])", "coerce.float=integer", "[11]"),
    (V + "take(x, [1.5])", "coerce.float=mask", "Type coerce.float"),
    (X + "x[[1], 0]", "coerce.float=flat-take", "[3]"),
    (X + "x[[1], [1.0]]", "coerce.float=flat-take", "Index coerce.float"),
    (V + "put(x, [True], 0)", "", "[10, 0, 12]"),
    (V + "x[0] = 1e19", "", "undefined"),
    (V + "x[0] = array(1.0 * 2**63)", "", "undefined"),
    (V + "x[0] = array(-1.0 * 2**63)", "", "[-9223372036854775808, 11, 12]"),
    (V + "x[:2] = array([0.0, -1e19])", "", "undefined"),
    (V + "x[0] = array(1j)", "", "[0, 11, 12] or Type write.cast"),
    ('x = zeros(1, "int8"); x[0] = 128', "write.scalar-range=wrap", "[-128]"),
    ('x = zeros(1, "int8"); x[0] = array(128)', "", "[-128]"),
    ('x = zeros(1, "int8"); x[0] = array(127, place="numpy")', "", "[127]"),
    ('x = zeros(1, "int8"); x[0] = array(128, place="numpy")', "", "[-128] or Overflow write.cast"),
    (F32 + 'x[0] = array(2**40, place="numpy")', "", "[1099511627776.0]"),
    (F32 + "x[0] = array(nan)", "", "[nan]"),
    (F32 + "x[0] = array(-1e-40)", FLUSH, "[-0.0] or [-9.99994610111476e-41]"),
    ('x = [1.0]; x[0] = array(1e-45, "float32")', FLUSH, "[0.0] or [1.401298464324817e-45]"),
    ("x = [5e-324j, 5e-324, 1]; nonzero(x)", FLUSH, "[[2]] or [[0], [1], [2]]"),
    ("x = [5e-324, 5e-324]; x.at[[0]].add(0.0)", FLUSH, "[0.0, 5e-324] or [5e-324, 5e-324]"),
    ("x = [0.0]; x[...] += [5e-324]", FLUSH, "[0.0] or [5e-324]"),
    (V + "x[:] = list([[1, 2, 3]])", "", "[1, 2, 3] or Value write.list"),
    (V + "x[0] = list([1])", "", "[1, 11, 12] or Element write.element"),
    (V + "x[:] += 0.5", "", "undefined"),
    (V + "x[0] += [1]", "", "undefined"),
    (V + 'x[0] += array(1, "uint8")', "", "undefined"),
    ('x = zeros(1, "uint8"); x[0] += array(1)', "", "undefined"),
    ('x = array([255], "uint8"); x[0] += 2', "", "[1]"),
    ("x = [True, False]; x.at[[0, 1, 1]].add(True)", "", "[True, True]"),
    (V + "masked_fill(x, [True], [1])", "", "undefined"),
    (V + "masked_fill(x, [[True]], 1)", "", "Value masked.broadcast"),
    (V + "masked_select(x, [True, False])", "", "Value masked.broadcast"),
    (X + "gather_nd(x, 0)", "", "Index coords.count"),
    (X + 'gather_nd(x, zeros((0, 2), "int64"))', "", "Index coords.count"),
    (X + "gather_nd(x, [1, 2])", "", "5"),
    ("x = array(7); repeat(x, 2, 0)", "", "[7, 7] or Axis select.zero-d"),
    (V + "repeat(x, [1.0])", "", "Type repeat.invalid"),
    (V + "repeat(x, -1)", "", "Value repeat.invalid"),
    ("x = zeros(0); repeat(x, -1)", "", "undefined"),
    ("x = zeros(0); repeat(x, list([]))", "", "[]"),
    ("x = zeros(0); repeat(x, zeros(0))", "", "Type repeat.invalid"),
    ("x = [0.0]; one_hot(x, 2)", "", "undefined"),
    ("x = [0]; one_hot(x, 0)", "", "undefined"),
    ('x = zeros(0, "int64"); one_hot(x, -1)', "", "undefined"),
    (V + "one_hot_select(x, [[0], [2]])", "", "[[10], [12]]"),
    ("x = [0]; one_hot(x, 1)", "", "[[1]]"),
    ("x = [0, 2]; one_hot(x, 2)", "", "Index one-hot.range"),
    ("x = [0, -1]; one_hot(x, 2)", "", "Index one-hot.range"),
    (V + "one_hot_select(x, [-1, 2, 3])", "one-hot.range=zeros", "[0, 12, 0]"),
    (T + "one_hot_select(x, [0])", "", "undefined"),
    ("x = array(1); one_hot_select(x, [0])", "", "undefined"),
    (F + "grad(x[[0, 5, 0]], x)", "bounds.read=fill", "[4.0, 0.0, 0.0]"),
    (F + "v = zeros(2); grad(x.at[[5, 2]].set(v), v)", "bounds.write=drop", "[0.0, 3.0]"),
    (F + "v = zeros(3); grad(masked_scatter(x, [False, True, True], v), v)", "", "[2.0, 3.0, 0.0]"),
    (C64 + "x[0] = complex(inf, 1e300)", "", "[(inf+infj)] or Overflow write.scalar-cast"),
    (C64 + "x[0] = complex(inf, 1)", "", "[(inf+1j)]"),
    (X + "put(x, 0, list([[7, 8, 9]]), axis=0)", "", "[[7, 8, 9], [3, 4, 5]] or Value write.list"),
    (X + "put(x, [0], list([[[7, 8, 9]]]), axis=0)", "", "[[7, 8, 9], [3, 4, 5]]"),
    (HALF + "v = array([100, 100, 56], bfloat16); x.at[[0, 0, 0]].add(v)[:1]", "", "[256.0]"),
    (HALF + "v = array([101, 101, 57], bfloat16); x.at[[0, 0, 0]].add(v)[:1]", "", "undefined"),
    (HALF + "v = array([0.1, 300], bfloat16); x.at[[0, 1]].add(v)[1:]", "", "[300.0]"),
]
# fmt: on


@pytest.mark.parametrize(("case", "rules", "expected"), OUTCOMES)
def test_outcomes(case, rules, expected):
    # An invalid cast gives what the processor pleases, so the reference must never make one.
    with np.errstate(invalid="raise"):
        assert outcome(answer(case, rules)) == expected


@pytest.mark.parametrize(
    ("case", "departure", "shape"),
    [
        (T + "x[0, :, i]", "", (5, 3)),
        (T + "x[0, :, i]", "integers-first", (3, 5)),
        (T + "x[array(0), :, i]", "integers-first", (3, 5)),
        (T + "x[True, :, i]", "integers-first", (5, 2, 4)),
        (T + "x[i, :, i]", "integers-first", (5, 3)),
        (T + "x[:, i, ..., i]", "integers-first", (5, 2)),
        (T + "x[:, i, ..., i]", "empty-ellipsis-joins", (2, 5)),
        (T + "x[None, i, ..., i]", "empty-ellipsis-joins", (5, 1, 3)),
    ],
)
def test_departures(case, departure, shape):
    assert answer(f'i = zeros(5, "int64"); {case}', departure).results[0].shape == shape


@pytest.mark.parametrize(
    ("case", "rules", "touched"),
    [
        (X + "x[:, 1] = 0", "", [1, 4]),
        (V + "x[[2, 5]] = 0", "", None),
        (V + "x[[2, 5]] = 0", "bounds.refused-write=partial", [2]),
        (V + "x[[2, 0]] = [1, 2, 3]", "bounds.refused-write=partial", None),
    ],
)
def test_what_a_write_may_have_touched(case, rules, touched):
    found = answer(case, rules).touched
    assert (found if found is None else found.tolist()) == touched


@pytest.mark.parametrize(
    ("case", "contested"),
    [
        ("x = zeros(300); x[arange(300)] = 1", False),
        ("x = zeros(300); x[distinct(301, low=0, high=300)] = 1", True),
        (V + "x.at[[0, 0]].add([1, 2])", False),
        (V + "put(x, [0, 0], [1, 2])", True),
    ],
)
def test_a_contest_is_found_at_any_size(case, contested):
    assert (answer(case).first.candidates is not None) == contested


@pytest.mark.parametrize(
    ("operation", "shares", "origins"),
    [
        ("x[None, 1:]", ("view.basic", True), ("new axis", "axis 0", "axis 1")),
        ("x[:, [[0]]]", ("view.copy", False), ("axis 0", "index arrays", "index arrays")),
        ("masked_select(x, [True])", ("view.copy", False), ("mask",)),
        ("x[0, :0]", None, ("axis 1",)),
        ("x[0, array(0)]", None, ()),
        ('x.at[0, 0].get(mode="clamp")', None, ()),
    ],
)
def test_sharing_and_the_origin_of_each_axis(operation, shares, origins):
    found = answer(X + operation)
    assert (found.shares, found.origins) == (shares, origins)


def test_an_undefined_outcome_names_its_clause():
    assert "write.scalar-cast" in answer(V + "x[0] = nan").clauses
    assert answer(V + 'take(x, 2**70, mode="wrap")').clauses[:3] == (
        "take.axis",
        "take.shape",
        "take.wrap",
    )
    assert "take.wrap" in answer(V + "x[[-2**63]]", "bounds.read=wrap").clauses


def test_only_counted_results_may_have_any_dtype():
    operations = ["nonzero(x)", "one_hot(x, 20)", "one_hot_select(x, [0])", "x[0]"]
    assert [answer(V + each).first.any_dtype for each in operations] == [True, True, False, False]


@pytest.mark.parametrize("shape", [(0,), (1,), (4,), (2, 0), (2, 3), (3, 1, 2)], ids=str)
def test_the_other_functions_against_numpy(shape):
    random = np.random.default_rng(0)

    def result(op, x, *key, **fields):
        (found,) = permitted(
            one_call(op, written_out(x), tuple(map(written_out, key)), **fields)
        ).results
        return found.shape, found.tolist()

    def plain(array):
        return array.shape, array.tolist()

    x = np.arange(np.prod(shape)).reshape(shape)
    for axis, _ in product(range(len(shape)), range(4)):
        counts, mask = random.integers(0, 3, shape[axis]), random.random(shape) < 0.5
        wide = random.random((2, *(n if n > 1 else n * 3 for n in shape))) < 0.5
        assert result("repeat", x, counts, axis=axis) == plain(np.repeat(x, counts, axis))
        assert result("nonzero", mask) == plain(np.argwhere(mask))
        assert result("masked_select", x, wide) == plain(np.broadcast_to(x, wide.shape)[wide])
        assert result("one_hot", x % 3, sizes=(3,)) == plain(np.eye(3, dtype=int)[x % 3])
        if x.size:
            coordinates = np.array([random.integers(-n, n, 2) for n in shape[: axis + 1]])
            assert result("gather_nd", x, coordinates) == plain(x[tuple(coordinates)])


@pytest.mark.parametrize(
    "case",
    [
        V + "one_hot(x, 2**40)",
        V + "repeat(x, [2**40])",
        V + "repeat(x, 2**60)",
        'x = zeros((2**30, 1), layout="broadcast"); repeat(x, 0, 0)',
        'x = zeros((2**30, 1), layout="broadcast"); masked_select(x, [True])',
    ],
)
def test_limits(case):
    with pytest.raises(LimitError, match="past the limit"):
        answer(case)


def test_what_cannot_be_answered_is_an_input_error(monkeypatch):
    with pytest.raises(InputError, match="no gradient for nonzero"):
        answer(F + "grad(nonzero(x), x)")

    def exhausted(array):
        raise MemoryError

    monkeypatch.setattr(meanings, "contents", exhausted)
    with pytest.raises(LimitError, match="lacks the memory"):
        answer(V + "x[0]")


def test_a_batch_may_flush_or_keep_what_it_sends_to_a_repeated_position():
    text = "x = zeros((2, 1)); v = [5e-324, 2.0]; vmap(x.at[[0, 0]].augment(v), x=0)"
    answer = permitted(parse(text), {"result.subnormal": "flush"})
    assert set(answer.first.candidates[1][answer.first.candidates[0] == 1].tolist()) == {
        0,
        5e-324,
        2,
    }
