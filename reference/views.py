"""Views: operations that give the elements of x at evenly spaced positions."""

from collections.abc import Sequence
from math import prod

import numpy as np

from indexspec.model.case import Shape
from indexspec.model.dtypes import NUMPY, Values
from indexspec.reference.meanings import Call, Meanings
from indexspec.reference.positions import Axes, Selection, broadcast_shape, strides_of, whole
from indexspec.reference.selection import at_least_one_axis, resolve_axis
from indexspec.reference.trace import IndexRefusal, Trace, ValueRefusal


def _spaced(length: int, stride: int, origin: str) -> Axes:
    if not stride:
        return Axes(np.broadcast_to(np.int64(0), (length,)), origin)
    return Axes(range(0, length * stride, stride), origin)


def _from(offset: int) -> Axes:
    return Axes(np.array(offset, np.int64))


def _view(parts: Sequence[Axes], trace: Trace, may_repeat: bool = False) -> Selection:
    return Selection(parts, trace.limit, "view", may_repeat=may_repeat)


def _along(call: Call, axis: int, start: int, length: int | None) -> Selection:
    """So many positions of an axis. With no length there is one, and the axis is gone."""
    parts, stride = call.axes, strides_of(call.shape)[axis]
    parts[axis : axis + 1] = [] if length is None else [_spaced(length, stride, f"axis {axis}")]
    return _view([_from(start * stride), *parts], call.trace)


def select(call: Call, index: int) -> Selection:
    call.trace.apply("part.select")
    axis = resolve_axis(call.case.axis or 0, len(call.shape), call.trace)
    if not -(length := call.shape[axis]) <= index < length:
        raise IndexRefusal("part.select", f"axis {axis} has no position {index}")
    return _along(call, axis, index % length, None)


def narrow(call: Call, start: int, length: int) -> Selection:
    call.trace.apply("part.narrow")
    axis = resolve_axis(call.case.axis or 0, len(call.shape), call.trace)
    first = start + call.shape[axis] if start < 0 else start
    if not 0 <= first <= first + length <= call.shape[axis]:
        raise IndexRefusal("part.narrow", f"axis {axis} has no {length} positions from {start} on")
    return _along(call, axis, first, length)


def split(call: Call, lengths: Shape, part: int) -> Selection:
    call.trace.apply("part.split")
    axis = resolve_axis(call.case.axis or 0, len(call.shape), call.trace)
    if min(lengths, default=-1) < 0 or sum(lengths) != call.shape[axis]:
        raise ValueRefusal("part.split", f"the lengths {lengths} do not make up axis {axis}")
    if not 0 <= part < len(lengths):
        raise IndexRefusal("part.split", f"there is no part {part}")
    return _along(call, axis, sum(lengths[:part]), lengths[part])


def unbind(call: Call, part: int) -> Selection:
    call.trace.apply("part.unbind")
    axis = resolve_axis(call.case.axis or 0, len(call.shape), call.trace)
    if not 0 <= part < call.shape[axis]:
        raise IndexRefusal("part.unbind", f"there is no part {part}")
    return _along(call, axis, part, None)


def _ordered(call: Call, order: Sequence[int]) -> Selection:
    axes = call.axes
    return _view([axes[axis] for axis in order], call.trace)


def transpose(call: Call) -> Selection:
    call.trace.apply("axes.order")
    rank = len(call.shape)
    order = [resolve_axis(axis, rank, call.trace) for axis in call.case.sizes]
    if order and sorted(order) != list(range(rank)):
        raise ValueRefusal("axes.order", f"{call.case.sizes} is no order of {rank} axes")
    return _ordered(call, order or range(rank)[::-1])


def _two_axes(call: Call, first: int, second: int) -> tuple[int, int]:
    rank = len(at_least_one_axis(call.shape, call.trace))
    return resolve_axis(first, rank, call.trace), resolve_axis(second, rank, call.trace)


def swapaxes(call: Call, axis1: int, axis2: int) -> Selection:
    call.trace.apply("axes.swap")
    first, second = _two_axes(call, axis1, axis2)
    swapped = {first: second, second: first}
    return _ordered(call, [swapped.get(axis, axis) for axis in range(len(call.shape))])


def moveaxis(call: Call, source: int, destination: int) -> Selection:
    call.trace.apply("axes.move")
    source, destination = _two_axes(call, source, destination)
    order = list(range(len(call.shape)))
    if order:
        order.insert(destination, order.pop(source))
    return _ordered(call, order)


def squeeze(call: Call) -> Selection:
    call.trace.apply("axes.squeeze")
    gone = [axis for axis, length in enumerate(call.shape) if length == 1]
    if call.case.axis is not None:
        axis, _ = _two_axes(call, call.case.axis, 0)
        if call.shape and axis not in gone:
            call.trace.may_accept(ValueRefusal("axes.squeeze", f"axis {axis} is not of length 1"))
        gone = [axis] if axis in gone else []
    return _ordered(call, [axis for axis in range(len(call.shape)) if axis not in gone])


def expand_dims(call: Call) -> Selection:
    call.trace.apply("axes.insert")
    parts, axis = call.axes, resolve_axis(call.case.axis or 0, len(call.shape) + 1, call.trace)
    parts.insert(axis, Axes(range(1), "a new axis"))
    return _view(parts, call.trace)


def reshape(call: Call) -> Selection:
    call.trace.apply("shape.reshape")
    size, asked = prod(call.shape), call.case.sizes
    known = prod(length for length in asked if length != -1)
    shape = tuple(size // max(known, 1) if length == -1 else length for length in asked)
    is_open = asked.count(-1) > 1 or (-1 in asked and not known)
    if is_open or min(shape, default=0) < 0 or prod(shape) != size:
        raise ValueRefusal("shape.reshape", f"{size} elements do not make the shape {asked}")
    parts = [Axes(part.offsets, "x, reshaped") for part in whole(shape, range(len(shape)))]
    return Selection(parts, call.trace.limit, "view" if call.packing else "open", may_repeat=False)


def reshape_view(call: Call) -> Selection:
    selection = reshape(call)
    call.trace.apply("shape.view")
    if not call.packing:
        call.trace.may_refuse(ValueRefusal("shape.view", "x may not be contiguous"))
    selection.kind = "view"
    return selection


def broadcast_to(call: Call) -> Selection:
    call.trace.apply("shape.expand")
    shape = call.case.sizes
    if min(shape, default=0) < 0:
        call.trace.undefined("shape.expand")
    if min(shape, default=0) < 0 or broadcast_shape([call.shape, shape]) != shape:
        raise ValueRefusal("shape.expand", f"the shape {call.shape} does not broadcast to {shape}")
    new = len(shape) - len(call.shape)
    parts = [_spaced(length, 0, "repeated") for length in shape]
    for axis, part in enumerate(call.axes):
        if call.shape[axis] == shape[new + axis]:
            parts[new + axis] = part
    return _view(parts, call.trace, may_repeat=True)


def bitcast(call: Call, dtype: str) -> Values:
    call.trace.apply("shape.bits")
    x, size = call.x, NUMPY[dtype].itemsize
    if "bool" in (dtype, call.case.x.dtype) or call.trace.wrt is not None:
        call.trace.undefined("shape.bits")
    if size == x.itemsize:
        return x.view(NUMPY[dtype])
    if not x.ndim or x.shape[-1] * x.itemsize % size:
        call.trace.undefined("shape.bits")
        raise ValueRefusal("shape.bits", f"the last axis holds no whole number of {dtype}")
    if call.packing != "whole" or not x.size:
        call.trace.may_refuse(ValueRefusal("shape.bits", "x may not be contiguous and aligned"))
    shape = (*x.shape[:-1], x.shape[-1] * x.itemsize // size)
    return np.frombuffer(x.tobytes(), NUMPY[dtype]).reshape(shape)


def diagonal(call: Call, offset: int, axis1: int, axis2: int) -> Selection:
    call.trace.apply("diagonal.read")
    shape, strides = call.shape, strides_of(call.shape)
    rows, columns = (resolve_axis(axis, len(shape), call.trace) for axis in (axis1, axis2))
    if rows == columns:
        raise ValueRefusal("diagonal.read", "a diagonal lies between two different axes")
    row, column = max(-offset, 0), max(offset, 0)
    length = max(min(shape[rows] - row, shape[columns] - column), 0)
    if not length and offset:
        call.trace.apply("diagonal.outside")
    if call.case.writes:
        call.trace.apply("diagonal.write")
    start = row * strides[rows] + column * strides[columns] if length else 0
    others = [part for axis, part in enumerate(call.axes) if axis not in (rows, columns)]
    along = _spaced(length, strides[rows] + strides[columns], "the diagonal")
    return _view([_from(start), *others, along], call.trace)


def windows(call: Call, size: int, step: int) -> Selection:
    call.trace.apply("window.slide")
    if not call.shape:
        call.trace.undefined("window.slide")
    axis = resolve_axis(call.case.axis or 0, len(call.shape), call.trace)
    if step < 1 or not 0 <= size <= call.shape[axis]:
        raise ValueRefusal("window.slide", f"axis {axis} has no windows of {size}, {step} apart")
    parts, stride = call.axes, strides_of(call.shape)[axis]
    count = (call.shape[axis] - size) // step + 1
    parts[axis] = _spaced(count, min(step, call.shape[axis]) * stride, "the windows")
    return _view([*parts, _spaced(size, stride, "within a window")], call.trace, step < size)


def as_strided(call: Call, shape: Shape, strides: Shape, offset: int | None) -> Selection:
    call.trace.apply("strided.read")
    start, is_formed = offset or 0, len(shape) == len(strides) and min((0, *shape, *strides)) == 0
    last = start + sum((n - 1) * stride for n, stride in zip(shape, strides, strict=False))
    inside = 0 <= start <= prod(call.shape) and (0 in shape or last < prod(call.shape))
    if not (is_formed and inside):
        call.trace.undefined("strided.read")
        raise ValueRefusal("strided.read", "the view does not lie within x")
    if not call.packing or (offset is not None and call.packing != "whole"):
        call.trace.undefined("strided.read")
    parts = [_spaced(*each, "a stride") for each in zip(shape, strides, strict=True)]
    selection = _view([_from(start), *parts], call.trace, may_repeat=True)
    if call.case.writes:
        call.trace.apply("strided.write")
        if selection.repeats:
            call.trace.undefined("strided.write")
    return selection


def write_through(is_guarded: bool, trace: Trace) -> None:
    """A write to a view, which is guarded if it was made by an operation that can repeat."""
    trace.apply("view.write")
    if is_guarded and trace.choose("view.guarded") == "read-only":
        trace.may_refuse(ValueRefusal("view.guarded", "the view is read-only"))


def reshaped_in_place(trace: Trace) -> None:
    trace.apply("view.in-place")


# A library may make these read-only.
GUARDED = ("broadcast_to", "diagonal", "windows")

MEANINGS: Meanings = {
    "select": select,
    "narrow": narrow,
    "split": split,
    "unbind": unbind,
    "transpose": transpose,
    "swapaxes": swapaxes,
    "moveaxis": moveaxis,
    "squeeze": squeeze,
    "expand_dims": expand_dims,
    "reshape": reshape,
    "reshape_view": reshape_view,
    "broadcast_to": broadcast_to,
    "bitcast": bitcast,
    "diagonal": diagonal,
    "diagonal_scatter": diagonal,
    "windows": windows,
    "as_strided": as_strided,
    "as_strided_scatter": as_strided,
}
