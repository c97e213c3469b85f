"""Moves and joins: new arrays whose elements come from x, from other arrays, or from a constant."""

from collections.abc import Sequence
from math import prod

import numpy as np

from indexspec.model.case import Shape
from indexspec.model.dtypes import NUMPY, Values
from indexspec.reference import bounds, casting, coercion
from indexspec.reference.meanings import Call, Meanings
from indexspec.reference.positions import (
    CONSTANT,
    Axes,
    Selection,
    broadcast_shape,
    spread,
    strides_of,
    whole,
    within_limits,
)
from indexspec.reference.selection import at_least_one_axis, resolve_axis
from indexspec.reference.trace import IndexRefusal, TypeRefusal, ValueRefusal


def _own_positions(call: Call, shape: Shape, first: int = 0) -> Values:
    """Of an operand whose first element has this position."""
    within_limits(shape, call.trace.limit)
    return np.arange(first, first + prod(shape), dtype=np.int64).reshape(shape)


def _pooled(call: Call, positions: Values, origin: str, others: dict[int, Values]) -> Selection:
    return Selection([Axes(positions, origin)], call.trace.limit, others=others)


def copy(call: Call) -> Selection:
    call.trace.apply("move.copy")
    return Selection(call.axes, call.trace.limit)


def _distinct_axes(call: Call, axes: Sequence[int], clause: str) -> list[int]:
    rank = len(at_least_one_axis(call.shape, call.trace) if axes else call.shape)
    resolved = [resolve_axis(axis, rank, call.trace) for axis in axes]
    if len(set(resolved)) < len(resolved):
        raise ValueRefusal(clause, f"the axes {tuple(axes)} name one twice")
    return resolved


def flip(call: Call, axes: Sequence[int]) -> Selection:
    call.trace.apply("move.flip")
    parts, flipped = call.axes, _distinct_axes(call, axes, "move.flip")
    for axis in flipped if parts else ():
        parts[axis] = Axes(parts[axis].offsets[::-1], f"axis {axis}, reversed")
    return Selection(parts, call.trace.limit, "open", may_repeat=False)


def roll_axes(call: Call, shifts: Sequence[int], axes: Sequence[int]) -> Selection:
    call.trace.apply("move.roll")
    if len(shifts) != len(axes) or not axes or max(map(abs, shifts)) >= 2**31:
        call.trace.undefined("move.roll")
        raise ValueRefusal("move.roll", "each axis has one shift, of 32 bits")
    parts, rank = call.axes, len(call.shape)
    resolved = [resolve_axis(axis, rank, call.trace) for axis in axes]
    for axis in set(resolved):
        shift = sum(n for n, other in zip(shifts, resolved, strict=True) if other == axis)
        sources = (_own_positions(call, (call.shape[axis],)) - shift) % max(call.shape[axis], 1)
        parts[axis] = Axes(sources * strides_of(call.shape)[axis], f"axis {axis}, rolled")
    return Selection(parts, call.trace.limit)


def concatenate(call: Call) -> Selection:
    call.trace.apply("join.concatenate")
    axis = resolve_axis(call.case.axis or 0, len(call.shape), call.trace)
    return _joined(call, [call.shape, *map(np.shape, call.key)], axis, "join.concatenate")


def stack(call: Call) -> Selection:
    call.trace.apply("join.stack")
    axis = resolve_axis(call.case.axis or 0, len(call.shape) + 1, call.trace)
    shapes = [(*shape[:axis], 1, *shape[axis:]) for shape in (call.shape, *map(np.shape, call.key))]
    return _joined(call, shapes, axis, "join.stack")


def _joined(call: Call, shapes: list[Shape], axis: int, clause: str) -> Selection:
    """Each operand, in one of these shapes, takes the next stretch of the axis."""
    others = dict(enumerate(map(np.asarray, call.key), 1))
    outlines = {(shape[:axis], shape[axis + 1 :], len(shape)) for shape in shapes}
    if len(outlines) > 1:
        if (0,) in shapes:  # which PyTorch passes over, whatever the rank of the others
            call.trace.undefined(clause)
        listed = ", ".join(str(values.shape) for values in others.values())
        raise ValueRefusal(clause, f"the shapes {call.shape}, {listed} do not join")
    if any(values.dtype != NUMPY[call.case.x.dtype] for values in others.values()):
        call.trace.undefined(clause)
        raise TypeRefusal(clause, "the arrays differ in their dtypes")
    if any(0 in shape for shape in shapes):
        call.trace.apply("join.empty")
    before, after, _ = outlines.pop()
    shape = (*before, sum(each[axis] for each in shapes), *after)
    within_limits(shape, call.trace.limit)
    positions, first, column = np.empty((prod(before), prod(shape[axis:])), np.int64), 0, 0
    for width in (prod(each[axis:]) for each in shapes):
        positions[:, column : column + width] = _own_positions(call, (prod(before), width), first)
        first, column = first + prod(before) * width, column + width
    return _pooled(call, positions.reshape(shape), "the arrays, joined", others)


def _constant(call: Call, number: int, clause: str) -> dict[int, Values]:
    dtype = NUMPY[call.case.x.dtype]
    constant = np.array([min(max(number, -128), 127)]).astype(dtype)
    if constant[0] != number:
        call.trace.undefined(clause)
    return {CONSTANT: constant}


def pad(call: Call, before: Shape, after: Shape, border: str, fill: int) -> Selection:
    trace, shape = call.trace, call.shape
    trace.apply("pad.constant" if border == "constant" else "pad.border")
    if not len(before) == len(after) == len(shape) > 0:
        trace.undefined("pad.constant")
        raise ValueRefusal("pad.constant", "there is a pair of widths for each axis, and an axis")
    widths = list(zip(before, shape, after, strict=True))
    within_limits(tuple(abs(left) + n + abs(right) for left, n, right in widths), trace.limit)
    parts, size = [], prod(shape)
    for axis, (left, length, right) in enumerate(widths):
        wanted = np.arange(-left, length + right, dtype=np.int64)
        if border == "constant":
            # Any sum with x's size in it is past x, where the constant stands.
            offsets = wanted * strides_of(shape)[axis]
            offsets[(wanted < 0) | (wanted >= length)] = size
        else:
            offsets = _bordered(call, wanted, length, border) * strides_of(shape)[axis]
        parts.append(Axes(offsets, f"axis {axis}, padded"))
    if min(*before, *after) < 0:
        trace.may_accept(ValueRefusal("pad.negative", "a width is negative"))
        cut = any(n + min(left, 0) + min(right, 0) < 0 for left, n, right in widths)
        if cut or border != "constant":
            trace.undefined("pad.negative")
    if border != "constant":
        return Selection(parts, trace.limit)
    positions = np.minimum(Selection(parts, trace.limit).positions, size)
    return _pooled(call, positions, "x, padded", _constant(call, fill, "pad.constant"))


def _bordered(call: Call, wanted: Values, length: int, border: str) -> Values:
    """The position of the axis that stands for each of these, which may lie beyond its ends."""
    reach = max(-wanted.min(initial=0), wanted.max(initial=-1) + 1 - length)
    if reach > 0 and not length:
        call.trace.undefined("pad.border")
        raise ValueRefusal("pad.border", "an empty axis has nothing to pad with")
    if reach <= 0 or border == "edge":
        return np.asarray(wanted.clip(0, max(length - 1, 0)))
    if reach > length - (border == "reflect"):
        call.trace.may_refuse(ValueRefusal("pad.far", "a width passes the other end of the axis"))
    if border == "wrap":
        return wanted % length
    period = max(2 * length - 2 if border == "reflect" else 2 * length, 1)
    phase = wanted % period
    return np.where(phase < length, phase, period - phase - (border == "symmetric"))


def where(call: Call) -> Selection:
    call.trace.apply("pick.where")
    mask, dtype = np.asarray(call.key[0]), NUMPY[call.case.x.dtype]
    other = np.asarray(call.value)
    if not hasattr(call.value, "dtype") and not other.ndim:
        if casting.KIND_ORDER[other.dtype.kind] > casting.KIND_ORDER[call.kind]:
            call.trace.undefined("pick.where")
        with np.errstate(all="ignore"):
            other = (other if dtype.kind == "c" else other.real).astype(dtype)
        if other.item() != call.value:
            call.trace.undefined("pick.where")
    if mask.dtype != bool or other.dtype != dtype:
        call.trace.undefined("pick.where")
        raise TypeRefusal("pick.where", "the mask is boolean, and the arrays have one dtype")
    if (shape := broadcast_shape([mask.shape, call.shape, other.shape])) is None:
        shapes = f"{mask.shape}, {call.shape} and {other.shape}"
        raise ValueRefusal("pick.where", f"the shapes {shapes} do not broadcast")
    within_limits(shape, call.trace.limit)
    first, second = _own_positions(call, call.shape), _own_positions(call, other.shape, call.size)
    positions = np.asarray(second + mask * (first - second))
    return _pooled(call, positions, "x or the other array", {2: other})


def choose(call: Call) -> Selection:
    call.trace.apply("pick.choose")
    if not call.shape or not call.shape[0]:
        raise ValueRefusal("pick.choose", "x has no arrays to choose from")
    index = coercion.positions(call.key[0], call.trace, TypeRefusal)
    if (shape := broadcast_shape([index.shape, call.shape[1:]])) is None:
        raise ValueRefusal("pick.choose", f"indices of shape {index.shape} do not broadcast")
    within_limits(shape, call.trace.limit)
    count, mode = call.shape[0], call.case.mode
    if mode not in (None, "wrap", "clip"):
        call.trace.undefined("pick.choose")
    if index.size and not 0 <= int(index.min()) <= int(index.max()) < count:
        if mode is None:
            refusal = ValueRefusal("pick.choose", f"an index is outside [0, {count})")
            if 0 not in shape:
                raise refusal
            call.trace.may_refuse(refusal)
        index, _ = bounds.entries(index, 0, count, bounds.Policy("", mode or "clip"), call.trace)
    rows = index.astype(np.int64) * strides_of(call.shape)[0]
    positions = spread(np.asarray(rows + _own_positions(call, call.shape[1:])), shape)
    return Selection([Axes(positions, "the chosen array")], call.trace.limit)


def _flat_or_axis(call: Call) -> tuple[Shape, int]:
    if call.case.axis is None:
        return (call.size,), 0
    shape = at_least_one_axis(call.shape, call.trace)
    return shape, resolve_axis(call.case.axis, len(shape), call.trace)


def _keeping(call: Call, shape: Shape, axis: int, kept: Values) -> Selection:
    parts = whole(shape, range(len(shape)))
    parts[axis] = Axes(kept.nonzero()[0] * strides_of(shape)[axis], f"axis {axis}, what is kept")
    return Selection(parts, call.trace.limit, may_repeat=False)


def compress(call: Call) -> Selection:
    call.trace.apply("pick.compress")
    (shape, axis), mask = _flat_or_axis(call), np.asarray(call.key[0])
    if mask.ndim != 1 or mask.dtype != bool:
        call.trace.undefined("pick.compress")
        raise ValueRefusal("pick.compress", "the mask is a vector of booleans")
    if len(mask) > shape[axis]:
        refusal = IndexRefusal("pick.compress", f"the mask is longer than axis {axis}")
        if mask[shape[axis] :].any() and 0 not in shape:
            raise refusal
        call.trace.may_refuse(refusal)
        if mask[shape[axis] :].any():
            call.trace.undefined("pick.compress")
    return _keeping(call, shape, axis, mask[: shape[axis]])


def delete(call: Call) -> Selection:
    call.trace.apply("pick.delete")
    (shape, axis), given = _flat_or_axis(call), np.asarray(call.key[0])
    if given.dtype.kind not in "iu" and (given.size or hasattr(call.key[0], "dtype")):
        call.trace.undefined("pick.delete")
        raise TypeRefusal("pick.delete", "the positions are integers")
    index = coercion.positions(call.key[0], call.trace, TypeRefusal)
    within_limits((length := shape[axis],), call.trace.limit)
    if index.size and not -length <= int(index.min()) <= int(index.max()) < length:
        raise IndexRefusal("pick.delete", f"an index is outside axis {axis}, of length {length}")
    kept = np.ones(length, bool)
    kept[index.astype(np.int64).reshape(-1) % max(length, 1)] = False
    return _keeping(call, shape, axis, kept)


def triangle(call: Call, k: int) -> Selection:
    call.trace.apply("triangle.keep")
    if len(call.shape) < 2:
        call.trace.undefined("triangle.keep")
        raise ValueRefusal("triangle.keep", "a triangle is taken of a matrix")
    if abs(k) >= 2**31 - 2**28:
        call.trace.undefined("triangle.keep")
    positions, (rows, columns) = _own_positions(call, call.shape), call.shape[-2:]
    limit = np.arange(rows)[:, None] + min(max(k, -rows), columns)
    zeroed = np.arange(columns) > limit if call.case.op == "tril" else np.arange(columns) < limit
    np.maximum(positions, zeroed * call.size, out=positions)
    return _pooled(call, positions, "x, or zero", _constant(call, 0, "triangle.keep"))


MEANINGS: Meanings = {
    "copy": copy,
    "flip": lambda c: flip(c, range(len(c.shape)) if c.case.axis is None else [c.case.axis]),
    "flip_axes": flip,
    "roll_axes": roll_axes,
    "concatenate": concatenate,
    "stack": stack,
    "pad": pad,
    "where": where,
    "choose": choose,
    "compress": compress,
    "delete": delete,
    "tril": triangle,
    "triu": triangle,
}
