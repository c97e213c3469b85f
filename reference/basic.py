"""Integers, slices, the ellipsis and new axes."""

from collections.abc import Sequence
from math import prod

import numpy as np

from indexspec.model.case import Shape
from indexspec.reference import bounds, coercion
from indexspec.reference.coercion import Coerced
from indexspec.reference.positions import Axes
from indexspec.reference.trace import IndexRefusal, Trace, ValueRefusal


def integer(index: int, length: int, stride: int, trace: Trace) -> Axes:
    trace.apply("int.select")
    if index < 0:
        if trace.choose("int.negative") == "reject":
            raise IndexRefusal("int.negative", f"index {index} is negative")
        index += length
    return Axes(np.array(index * stride, np.int64))


def sliced(entry: slice, axis: int, length: int, stride: int, trace: Trace) -> Axes:
    trace.apply("slice.select")
    step = coercion.slice_bound(entry.step, trace)
    if step is None:
        step = 1
    elif step == 0:
        raise ValueRefusal("slice.zero-step", "a slice's step is zero")
    elif step < 0:
        trace.apply("slice.negative-step")
    elif step > 1:
        trace.apply("slice.step")

    def bound(given: object, default: int, is_stop: bool) -> tuple[int, int]:
        """As it is given, and limited to the axis."""
        if (position := coercion.slice_bound(given, trace)) is None:
            trace.apply("slice.defaults")
            return default, default
        if position < 0:
            trace.apply("slice.negative-bound")
        limited = bounds.slice_bound(position, length, step, trace, is_stop)
        return (position + length if position < 0 else position), limited

    first, last = (0, length) if step > 0 else (length - 1, -1)
    asked, (start, stop) = zip(
        bound(entry.start, first, False), bound(entry.stop, last, True), strict=True
    )
    if asked != (start, stop):
        bounds.limited_slice(range(*asked, step), axis, length, trace)
    count = max(0, -((start - stop) // step))
    if not count:
        trace.apply("slice.empty")
    jump = step * stride if count > 1 else 1
    return Axes(range(start * stride, start * stride + count * jump, jump), f"axis {axis}")


def new_axis(trace: Trace) -> Axes:
    trace.apply("newaxis.insert")
    return Axes(range(1), "new axis")


def addressed(entries: Sequence[Coerced], shape: Shape, trace: Trace) -> tuple[Shape, int]:
    """The shape that the key sees, and how many axes it leaves to its ellipsis or to the end."""
    rank, ellipses = len(shape), sum([entry is Ellipsis for entry in entries])
    if ellipses > 1:
        raise IndexRefusal("ellipsis.single", "a key holds more than one ellipsis")
    consumed = sum(map(coercion.axes_consumed, entries))
    counted = f"the key indexes {consumed} axes of an array of {rank}"
    if consumed > rank:
        if trace.choose("key.too-many") == "reject":
            raise IndexRefusal("key.too-many", counted)
        shape, rank = (1,) * (consumed - rank) + shape, consumed
    if len(entries) > 1:
        trace.apply("key.axes")
    elif not entries:
        trace.apply("key.empty")
    if ellipses:
        trace.apply("ellipsis.expand")
    elif consumed < rank and trace.peek("key.trailing") == "linear":
        trace.apply("key.trailing")
        if consumed == len(entries) == 1:
            return (prod(shape),), 0
        if prod(shape[: rank - consumed]) != 1:
            raise IndexRefusal("key.trailing", counted)
        return shape[rank - consumed :], 0
    elif consumed < rank and not (len(entries) == 1 and coercion.is_mask(entries[0])):
        trace.apply("key.trailing")
        if entries and trace.peek("key.trailing") == "reject":
            raise IndexRefusal("key.trailing", counted)
    return shape, rank - consumed


def entries_of(key: object, trace: Trace) -> tuple[object, ...]:
    if not isinstance(key, tuple):
        return (key,)
    if len(key) == 1:
        trace.apply("key.tuple")
    return key
