"""tile repeats the whole array; repeat repeats each element; roll moves them round."""

import operator
from math import prod
from typing import Any

import numpy as np

from indexspec.model.case import Shape
from indexspec.reference.meanings import Meanings
from indexspec.reference.positions import (
    Axes,
    Selection,
    spread,
    strides_of,
    whole,
    within_limits,
)
from indexspec.reference.selection import at_least_one_axis, resolve_axis
from indexspec.reference.trace import Trace, TypeRefusal, ValueRefusal


def tile(shape: Shape, reps: Any, trace: Trace) -> Selection:
    trace.apply("tile.whole")
    counts = _repetitions(list(reps) if np.iterable(reps) else [reps], trace)
    if len(counts) != len(shape):
        trace.apply("tile.rank")
        shape = (1,) * (len(counts) - len(shape)) + shape
        counts = [1] * (len(shape) - len(counts)) + counts
    tiled = tuple(length * count for length, count in zip(shape, counts, strict=True))
    _require_countable(tiled)
    within_limits(tiled, trace.limit)
    if 0 in tiled:
        return Selection(whole(tiled, range(len(tiled))), trace.limit)
    parts = []
    for axis, stride in enumerate(strides_of(shape)):
        sources = np.arange(tiled[axis], dtype=np.int64) % shape[axis]
        parts.append(Axes(sources * stride, f"axis {axis}, tiled"))
    return Selection(parts, trace.limit)


def _repetitions(given: list[Any], trace: Trace) -> list[int]:
    try:
        counts = [operator.index(count) for count in given if not isinstance(count, float)]
    except TypeError:
        counts = []
    if any(count < 0 for count in counts):
        raise ValueRefusal("tile.count", "a repetition is negative")
    if len(counts) < len(given):
        raise TypeRefusal("tile.count", "repetitions are integers")
    if 0 in counts:
        trace.apply("tile.count")
    return counts


def _require_countable(shape: Shape) -> None:
    if prod(shape) >= 2**63:
        raise ValueRefusal("tile.overflow", "the result has 2**63 elements or more")


def repeat(shape: Shape, repeats: Any, axis: int | None, trace: Trace) -> Selection:
    trace.apply("repeat.each")
    if axis is None:
        trace.apply("repeat.flat")
        shape, axis = (prod(shape),), 0
    shape = at_least_one_axis(shape, trace)
    axis = resolve_axis(axis, len(shape), trace)
    if type(repeats) is int:
        repeats = min(max(repeats, -1), 2**63)
    counts = np.asarray(repeats)
    if isinstance(repeats, np.ndarray):
        trace.apply("repeat.counts")
    if counts.dtype.kind not in "iu" and (counts.size or isinstance(repeats, np.ndarray)):
        raise TypeRefusal("repeat.invalid", "counts are integers")
    if counts.shape not in ((), (1,), (shape[axis],)):
        raise ValueRefusal("repeat.invalid", f"{counts.shape} counts do not fit axis {axis}")
    within_limits((shape[axis],), trace.limit)
    if (counts < 0).any():
        if not shape[axis]:
            trace.undefined("repeat.invalid")
        raise ValueRefusal("repeat.invalid", "a count is negative")
    counts = spread(counts.reshape(-1), (shape[axis],))
    if counts.max(initial=0) > 2**31 and sum(counts.tolist()) >= 2**63:
        raise ValueRefusal("repeat.overflow", "the counts add up to 2**63 or more")
    within_limits((int(counts.sum(dtype=np.float64)),), trace.limit)

    # The source position goes up by one wherever an element's run ends.
    ends = np.cumsum(counts, dtype=np.int64)
    total = int(ends[-1]) if ends.size else 0
    sources = np.cumsum(np.bincount(ends, minlength=total + 1)[:total], dtype=np.int64)
    repeated = Axes(sources * strides_of(shape)[axis], f"axis {axis}, repeated")
    before, after = whole(shape, range(axis)), whole(shape, range(axis + 1, len(shape)))
    return Selection([*before, repeated, *after], trace.limit)


def roll(shape: Shape, shift: Any, axis: int | None, trace: Trace) -> Selection:
    trace.apply("roll.shift")
    if np.ndim(shift) or not hasattr(shift, "__index__"):
        raise TypeRefusal("roll.shift", "a shift is an integer")
    shift = operator.index(shift)
    if axis is None:
        trace.apply("roll.flat")
    else:
        axis = resolve_axis(axis, len(shape), trace)
    length = prod(shape) if axis is None else shape[axis]
    within_limits((length,), trace.limit)
    if length and not 0 < abs(shift) < length:
        trace.apply("roll.far")
    if not -(2**31) <= shift < 2**31:
        trace.may_refuse(ValueRefusal("roll.far", "the shift does not fit in 32 bits"))
    if 0 in shape:
        return Selection(whole(shape, range(len(shape))), trace.limit)
    sources = (np.arange(length, dtype=np.int64) - shift % length) % length
    if axis is None:
        return Selection([Axes(sources.reshape(shape), "x, rolled")], trace.limit)
    parts = whole(shape, range(len(shape)))
    parts[axis] = Axes(sources * strides_of(shape)[axis], f"axis {axis}, rolled")
    return Selection(parts, trace.limit)


MEANINGS: Meanings = {
    "tile": lambda c: tile(c.shape, c.case.sizes, c.trace),
    "repeat": lambda c: repeat(c.shape, c.key[0], c.case.axis, c.trace),
    "roll": lambda c: roll(c.shape, c.case.sizes[0], c.case.axis, c.trace),
}
