"""Views, moves, joins and slices agree with NumPy, torch or jax, on seeded random arguments."""

import random
from math import prod

import jax
import numpy as np
import pytest
import torch
from numpy.lib.stride_tricks import sliding_window_view

from indexspec import reference
from indexspec.model.operations import OPERATIONS, OPERATORS, PlainOp
from indexspec.reference.positions import repeats

ROUNDS = 150


class Draw(random.Random):
    def array(self, shape=None, least_rank=1):
        if shape is None:
            shape = [self.choice([0, 1, 2, 3, 3, 4, 5]) for _ in range(self.randint(least_rank, 3))]
        values = self.sample(range(1, 200), prod(shape))
        return np.array(values, "int32").reshape(shape)

    def axis(self, x, spare=0):
        return self.randint(-x.ndim - spare, x.ndim + spare - 1)

    def number(self):
        return self.randint(-6, 6)

    def numbers(self, count, least=0, most=4):
        return tuple(self.randint(least, most) for _ in range(count))

    def stretching(self, shape):
        return [self.choice([1, n, n, n, 2]) for n in shape][self.randint(0, 1) :]


def in_torch(x, function):
    return lambda: function(torch.from_numpy(x)).numpy()


# Each gives the operands, the other arguments, and the framework's own call.
def select(d, x):
    axis, index = d.axis(x), d.number()
    return [x], {"index": index, "axis": axis}, in_torch(x, lambda t: t.select(axis, index))


def narrow(d, x):
    axis, start, length = d.axis(x), d.number(), d.randint(-1, 4)
    theirs = in_torch(x, lambda t: t.narrow(axis, start, length))
    return [x], {"start": start, "length": length, "axis": axis}, theirs


def split(d, x):
    axis, lengths = d.axis(x), d.numbers(d.randint(1, 3), most=3)
    part = d.randrange(len(lengths))
    theirs = in_torch(x, lambda t: t.split(lengths, axis)[part])
    return [x], {"lengths": lengths, "part": part, "axis": axis}, theirs


def unbind(d, x):
    axis, part = d.axis(x), d.randint(0, 3)
    return [x], {"part": part, "axis": axis}, in_torch(x, lambda t: t.unbind(axis)[part])


def transpose(d, x):
    axes = tuple(d.axis(x) for _ in x.shape)
    return [x], {"sizes": axes}, lambda: x.transpose(axes)


def swapaxes(d, x):
    first, second = d.axis(x, 1), d.axis(x)
    return [x], {"axis1": first, "axis2": second}, lambda: x.swapaxes(first, second)


def moveaxis(d, x):
    first, second = d.axis(x, 1), d.axis(x)
    return [x], {"source": first, "destination": second}, lambda: np.moveaxis(x, first, second)


def squeeze(d, x):
    axis = d.choice([None, d.axis(x)])
    return [x], {"axis": axis}, lambda: x.squeeze(axis)


def expand_dims(d, x):
    axis = d.axis(x, 2)
    return [x], {"axis": axis}, lambda: np.expand_dims(x, axis)


def reshape(d, x):
    shape = d.choice([x.shape[::-1], d.numbers(2, -1), (-1, *x.shape[1:])])
    return [x], {"sizes": shape}, lambda: x.reshape(shape)


def reshape_view(d, x):
    operands, given, _ = reshape(d, x)
    return operands, given, in_torch(x, lambda t: t.view(given["sizes"]))


def broadcast_to(d, x):
    small = d.array(d.stretching(x.shape))
    return [small], {"sizes": x.shape}, lambda: np.broadcast_to(small, x.shape)


def bitcast(d, x):
    dtype = d.choice(["float32", "uint8", "int16", "int64"])
    return [x], {"dtype": dtype}, lambda: x.view(dtype)


def diagonal(d, x):
    given = {"offset": d.number(), "axis1": d.axis(x), "axis2": d.axis(x)}
    return [x], given, lambda: x.diagonal(**given)


def diagonal_scatter(d, x):
    x = d.array(least_rank=2)
    given = {"offset": d.number(), "axis1": 0, "axis2": -1}
    value = -d.array(x.diagonal(**given).shape)
    theirs = in_torch(x, lambda t: t.diagonal_scatter(torch.from_numpy(value), *given.values()))
    return [x, value], given, theirs


def windows(d, x):
    axis, size, step = d.axis(x), d.randint(0, 4), d.randint(0, 3)
    if step == 1:
        return [x], {"size": size, "axis": axis}, lambda: sliding_window_view(x, size, axis)
    theirs = in_torch(x, lambda t: t.unfold(axis, size, step))
    return [x], {"size": size, "step": step, "axis": axis}, theirs


def as_strided(d, x):
    given = {"shape": d.numbers(2, 1, 3), "strides": d.numbers(2), "offset": d.randint(0, 3)}
    return [x], given, in_torch(x, lambda t: t.as_strided(*given.values()))


def as_strided_scatter(d, x):
    _, given, _ = as_strided(d, x)
    value = -d.array(given["shape"])
    theirs = in_torch(x, lambda t: t.as_strided_scatter(torch.from_numpy(value), *given.values()))
    return [x, value], given, theirs


def copy(d, x):
    return [x.T], {}, x.T.copy


def flip(d, x):
    axis = d.axis(x, 1)
    return [x], {"axis": axis}, lambda: np.flip(x, axis)


def flip_axes(d, x):
    axes = tuple(d.axis(x) for _ in range(d.randint(0, 2)))
    return [x], {"axes": axes}, lambda: np.flip(x, axes)


def roll_axes(d, x):
    shifts, axes = d.numbers(2, -7, 7), (d.axis(x), d.axis(x))
    return [x], {"shifts": shifts, "axes": axes}, lambda: np.roll(x, shifts, axes)


def concatenate(d, x):
    axis, arrays = d.axis(x), [x]
    for _ in range(d.randint(0, 3)):
        shape = list(x.shape)
        shape[d.choice([axis, axis, axis, 0])] = d.randint(0, 3)
        arrays.append(d.array(shape))
    return arrays, {"axis": axis}, lambda: np.concatenate(arrays, axis)


def stack(d, x):
    axis = d.axis(x, 1)
    arrays = [x, *(d.array(d.choice([x.shape] * 5 + [None])) for _ in range(d.randint(0, 2)))]
    return arrays, {"axis": axis}, lambda: np.stack(arrays, axis)


def pad(d, x):
    border = d.choice(OPERATIONS["pad"].parameters[2].words)
    before, after = d.numbers(x.ndim, 0, 7), d.numbers(x.ndim)
    fill = {"constant_values": 5} if border == "constant" else {}
    given = {"before": before, "after": after, "border": border, "fill": 5}
    return [x], given, lambda: np.pad(x, list(zip(before, after, strict=True)), border, **fill)


def where(d, x):
    mask, other = d.array(d.stretching(x.shape)) % 2 == 0, -d.array(d.stretching(x.shape))
    return [x, mask, np.asarray(other)], {}, lambda: np.where(mask, x, other)


def choose(d, x):
    x = d.array([d.randint(1, 3), *x.shape[1:]])
    index, mode = (
        np.asarray(d.array(d.stretching(x.shape[1:])) % 4 - 1),
        d.choice([None, "clip", "wrap"]),
    )
    return [x, index], {"mode": mode}, lambda: np.choose(index, x, mode=mode or "raise")


def compress(d, x):
    mask, axis = d.array([d.randint(0, 5)]) % 2 == 0, d.choice([None, d.axis(x)])
    return [x, mask], {"axis": axis}, lambda: np.compress(mask, x, axis)


def delete(d, x):
    index, axis = d.array([d.randint(0, 3)]) % 7 - 3, d.choice([None, d.axis(x)])
    return [x, index], {"axis": axis}, lambda: np.delete(x, index, axis)


def tril(d, x):
    k = d.number()
    return [x], {"k": k}, lambda: np.tril(x, k)


def triu(d, x):
    k = d.number()
    return [x], {"k": k}, lambda: np.triu(x, k)


def _starts(d, x):
    dtype = d.choice(["int32", "uint8"])
    return [np.array(d.number()).astype(dtype) for _ in x.shape]


def dynamic_slice(d, x):
    starts, lengths = _starts(d, x), tuple(d.randint(0, n) for n in x.shape)
    return [x, *starts], {"lengths": lengths}, lambda: jax.lax.dynamic_slice(x, starts, lengths)


def dynamic_update_slice(d, x):
    starts, value = _starts(d, x), -d.array([d.randint(0, n) for n in x.shape])
    return [x, *starts, value], {}, lambda: jax.lax.dynamic_update_slice(x, value, starts)


def _dimension_numbers(d):
    """On an x of shape (2, 4, 3), with or without a batch axis."""
    batch = d.choice([(), (0,)])
    start_axes = tuple(d.sample([1, 2], d.randint(1, 2)))
    collapsed = tuple(sorted(axis for axis in start_axes if d.random() < 0.5))
    absent = (*batch, *collapsed)
    lengths = tuple(1 if axis in absent else d.randint(1, 2) for axis in range(3))
    window_axes = tuple(sorted(d.sample(range(5 - len(absent)), 3 - len(absent))))
    given = {"window_axes": window_axes, "collapsed": collapsed, "start_axes": start_axes}
    given |= {"batch_axes": batch, "index_batch_axes": (1,) * len(batch)}
    return d.array([2, 4, 3]), d.array([3, 2, len(start_axes)]) % 6 - 1, lengths, given


def gather_windows(d, _):
    x, index, lengths, given = _dimension_numbers(d)
    numbers, (ours, theirs) = jax.lax.GatherDimensionNumbers(*given.values()), d.choice(_MODES)
    given = dict(given, lengths=lengths, mode=ours or "fill")
    return [x, index], given, lambda: jax.lax.gather(x, index, numbers, lengths, mode=theirs)


def scatter_windows(d, _):
    x, index, lengths, given = _dimension_numbers(d)
    value = reference.apply("gather_windows", x, index, lengths=lengths, mode="clamp", **given) * 3
    numbers, (ours, theirs) = jax.lax.ScatterDimensionNumbers(*given.values()), d.choice(_MODES)
    given = dict(given, mode=ours or "drop", reduce="add")
    return (
        [x, index, value],
        given,
        lambda: jax.lax.scatter_add(x, index, value, numbers, mode=theirs),
    )


_MODES = [("clamp", "clip"), (None, "fill")]


def nonzero_sized(d, x):
    size, fill, x = d.randint(0, 9), d.number(), x % 2
    theirs = in_torch(x, lambda t: torch.nonzero_static(t, size=size, fill_value=fill))
    return [x], {"size": size, "fill": fill}, theirs


def apply_at(d, x):
    x, index, function = x % 5, d.array([3]) % 5 - 2, d.choice(["negative", "square"])

    def theirs():
        getattr(np, function).at(copied := x.copy(), index)
        return copied

    return [x, index], {"function": function}, theirs


COMPILED = ("dynamic_slice", "dynamic_update_slice", "gather_windows", "scatter_windows")
PLAIN = {*PlainOp.__args__, "program"}
UNDER_TEST = [op for op, o in OPERATIONS.items() if op not in PLAIN and o.role != "supports"]


@pytest.mark.parametrize("op", UNDER_TEST)
def test_an_operation_agrees_with_a_framework(op):
    draw, rounds, agreed = Draw(op), 25 if op in COMPILED else ROUNDS, 0
    for _ in range(rounds):
        operands, given, theirs = globals()[op](draw, draw.array())
        try:
            ours = reference.apply(op, *operands, choices={"dynamic.range": "clamp"}, **given)
        except reference.Undefined:
            continue
        except reference.Refusal:
            with pytest.raises((IndexError, ValueError, RuntimeError)):
                theirs()
            continue
        np.testing.assert_array_equal(ours, theirs(), f"{operands} {given}", strict=True)
        agreed += 1
    assert agreed >= rounds // 10


SUPPORTING = {
    **{symbol: lambda x, y, f=f: ([x, y], {}, f(x, y)) for symbol, f in OPERATORS.items()},
    **{s: lambda x, y, f=OPERATORS[s]: ([x > 9, y > 9], {}, f(x > 9, y > 9)) for s in "&|^"},
    "invert": lambda x, y: ([x > 9], {}, x <= 9),
    "astype": lambda x, y: ([x], {"dtype": "float16"}, x.astype("float16")),
    "zeros_like": lambda x, y: ([x], {}, 0 * x),
    "iota": lambda x, y: ([x], {"start": 9, "stop": -2, "step": -3}, np.arange(9, -2, -3)),
    **{
        op: lambda x, y, op=op: ([x], {"axis": 0}, getattr(np, op)(x, axis=0))
        for op in ("sum", "cumsum", "amax", "argmax", "sort", "argsort")
    },
    "topk": lambda x, y: ([x], {"k": 2, "axis": 0}, torch.from_numpy(x).topk(2, 0)[0].numpy()),
    "argtopk": lambda x, y: ([x], {"k": 2, "axis": 0}, torch.from_numpy(x).topk(2, 0)[1].numpy()),
}


@pytest.mark.parametrize("op", [op for op, o in OPERATIONS.items() if o.role == "supports"])
def test_a_supporting_step_agrees_with_a_framework(op):
    draw = Draw(op)
    for _ in range(20):
        x, y = (np.array(draw.sample(range(1, 30), 9)).reshape(3, 3) for _ in range(2))
        operands, given, theirs = SUPPORTING[op](x, y)
        np.testing.assert_array_equal(reference.apply(op, *operands, **given), theirs, strict=True)


@pytest.mark.parametrize(
    ("op", "operands", "given"),
    [
        ("+", [np.float32([2**24]), np.float32([1])], {}),
        ("%", [np.array([-3]), np.array([2])], {}),
        ("argsort", [np.array([1, 1])], {"axis": 0}),
        ("amax", [np.array([np.nan])], {"axis": 0}),
        ("astype", [np.array([0.5])], {"dtype": "int32"}),
        ("@", [np.float32([300]), np.float32([1])], {}),
        ("sum", [np.float16([1000, 1000])], {}),
    ],
)
def test_a_supporting_step_that_is_not_exact_is_undefined(op, operands, given):
    with pytest.raises(reference.Undefined):
        reference.apply(op, *operands, **given)


@pytest.mark.parametrize(
    ("op", "given", "message"),
    [
        ("diagonals", {}, "did you mean 'diagonal'"),
        ("diagonal", {"ofset": 1}, "did you mean 'offset'"),
        ("narrow", {"start": 0}, "lacks length"),
        ("pad", {"before": (1, 1), "after": (1, 1), "border": "mirror"}, "no such border"),
        ("where", {}, "takes 3 arrays"),
    ],
)
def test_bad_arguments_are_named(op, given, message):
    with pytest.raises(ValueError, match=message):
        reference.apply(op, np.eye(2), **given)


@pytest.mark.parametrize("spread", [1, 3, 9])
def test_a_repeated_position_is_found_among_many(spread):
    positions = np.arange(5000) * spread
    assert not repeats(positions)
    assert repeats(np.append(positions, 7 * spread))
