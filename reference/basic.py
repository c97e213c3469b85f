"""Integers, slices, the ellipsis and new axes."""

from collections.abc import Sequence

import numpy as np

from indexspec.reference import bounds, coercion
from indexspec.reference.coercion import Coerced
from indexspec.reference.positions import Axes
from indexspec.reference.trace import IndexRefusal, Trace, ValueRefusal


def integer(index: int, length: int, stride: int, trace: Trace) -> Axes:
    trace.apply("int.select")
    if index < 0:
        trace.apply("int.negative")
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

    def bound(given: object, default: int, is_stop: bool) -> int:
        if (position := coercion.slice_bound(given, trace)) is None:
            trace.apply("slice.defaults")
            return default
        if position < 0:
            trace.apply("slice.negative-bound")
        return bounds.slice_bound(position, length, step, trace, is_stop)

    first, last = (0, length) if step > 0 else (length - 1, -1)
    start, stop = bound(entry.start, first, False), bound(entry.stop, last, True)
    count = max(0, -((start - stop) // step))
    if not count:
        trace.apply("slice.empty")
    jump = step * stride if count > 1 else 1
    return Axes(range(start * stride, start * stride + count * jump, jump), f"axis {axis}")


def new_axis(trace: Trace) -> Axes:
    trace.apply("newaxis.insert")
    return Axes(range(1), "new axis")


def spare_axes(entries: Sequence[Coerced], rank: int, trace: Trace) -> int:
    """How many axes the key leaves to its ellipsis, or to the end if it has none."""
    ellipses = sum([entry is Ellipsis for entry in entries])
    if ellipses > 1:
        raise IndexRefusal("ellipsis.single", "a key holds more than one ellipsis")
    consumed = sum(map(coercion.axes_consumed, entries))
    if consumed > rank:
        raise IndexRefusal("key.too-many", f"the key indexes {consumed} axes of an array of {rank}")
    if len(entries) > 1:
        trace.apply("key.axes")
    elif not entries:
        trace.apply("key.empty")
    if ellipses:
        trace.apply("ellipsis.expand")
    elif consumed < rank and not (len(entries) == 1 and coercion.is_mask(entries[0])):
        trace.apply("key.trailing")
    return rank - consumed


def entries_of(key: object, trace: Trace) -> tuple[object, ...]:
    if not isinstance(key, tuple):
        return (key,)
    if len(key) == 1:
        trace.apply("key.tuple")
    return key
