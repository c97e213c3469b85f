"""Selection functions. A reading function and its writing counterpart share one Selection."""

import operator
from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from indexspec.model.case import Shape
from indexspec.model.dtypes import Values
from indexspec.model.operations import FIRST_LANES
from indexspec.reference import arrays, bounds, coercion, results
from indexspec.reference.meanings import Call, Meanings
from indexspec.reference.positions import (
    Axes,
    Selection,
    broadcast_shape,
    spread,
    strides_of,
    true_positions,
    whole,
    within_limits,
)
from indexspec.reference.trace import AxisRefusal, IndexRefusal, Trace, TypeRefusal, ValueRefusal


def resolve_axis(axis: int, rank: int, trace: Trace) -> int:
    if isinstance(axis, bool | np.bool_) or not hasattr(axis, "__index__"):
        raise TypeRefusal("select.axis", "an axis is an integer")
    axis = operator.index(axis)
    if not -rank <= axis < rank:
        raise AxisRefusal("select.axis", f"an array of rank {rank} has no axis {axis}")
    if axis < 0:
        trace.apply("select.axis")
    return axis % rank


def at_least_one_axis(shape: Shape, trace: Trace) -> Shape:
    if not shape:
        trace.may_refuse(AxisRefusal("select.zero-d", "a 0-d array has no axis"))
    return shape or (1,)


def _policy(writing: bool, mode: str | None, clause: str = bounds.TAKE) -> bounds.Policy:
    return bounds.Policy(bounds.WRITE if writing else clause, mode, "select.negative")


def take(
    shape: Shape,
    indices: Any,
    axis: int | None,
    trace: Trace,
    writing: bool = False,
    mode: str | None = None,
) -> Selection:
    if axis is None and len(shape) != 1:
        trace.apply("put.flat" if writing else "take.flat")
        shape, axis = (prod(shape),), 0
    else:
        trace.apply("put.axis" if writing else "take.axis")
        shape = at_least_one_axis(shape, trace)
        axis = 0 if axis is None else resolve_axis(axis, len(shape), trace)
    index = coercion.positions(indices, trace, TypeRefusal)
    if index.ndim != 1:
        trace.apply("take.shape")
    policy = _policy(writing, mode)
    taken = arrays.Index(index, axis, shape[axis], strides_of(shape)[axis])
    before, after = whole(shape, range(axis)), whole(shape, range(axis + 1, len(shape)))
    selection = arrays.select(
        [*before, arrays.zipped([taken], policy, trace), *after], policy, trace
    )
    if selection.refusal and 0 in selection.shape and not writing:
        # NumPy checks each index as it copies, so not at all if an earlier axis is empty.
        (trace.may_refuse if 0 in shape[:axis] else trace.may_accept)(selection.refusal)
        selection.refusal = None
    return selection


def take_along_axis(
    shape: Shape,
    indices: Any,
    axis: int | None,
    trace: Trace,
    writing: bool = False,
    mode: str | None = None,
) -> Selection:
    trace.apply("along.put" if writing else "along.take")
    if axis is None:
        trace.apply("along.flat")
        if isinstance(indices, np.ndarray) and indices.ndim != 1:
            raise ValueRefusal("along.rank", "with no axis, the indices have rank 1")
        shape, axis = (prod(shape),), 0
    axis = resolve_axis(axis, len(shape), trace)
    index = coercion.positions(indices, trace, IndexRefusal)
    if index.ndim != len(shape):
        raise ValueRefusal("along.rank", f"the indices have rank {index.ndim}, not {len(shape)}")
    lanes = []
    for other, (length, stride) in enumerate(zip(shape, strides_of(shape), strict=True)):
        if other == axis:
            lanes.append(arrays.Index(index, axis, length, stride))
            continue
        count = min(index.shape[other], length) if mode == FIRST_LANES else length
        if index.shape[other] != count:
            trace.apply("along.broadcast")
            if mode == FIRST_LANES:
                raise IndexRefusal("along.broadcast", f"the indices are longer on axis {other}")
        within_limits((count,), trace.limit)
        coordinates = np.arange(count, dtype=np.int64).reshape(
            (count,) + (1,) * (len(shape) - other - 1)
        )
        lanes.append(arrays.Index(coordinates, other, length, stride, in_range=True))
    policy = _policy(writing, None if mode == FIRST_LANES else mode)
    return arrays.select([arrays.zipped(lanes, policy, trace, "along.broadcast")], policy, trace)


def gather_nd(shape: Shape, indices: Any, trace: Trace, writing: bool) -> Selection:
    trace.apply("coords.scatter" if writing else "coords.gather")
    index = coercion.positions(indices, trace, IndexRefusal)
    if not index.ndim or not 1 <= len(index) <= len(shape):
        reason = f"the indices' first axis holds from 1 to {len(shape)} coordinates"
        raise IndexRefusal("coords.count", reason)
    strides = strides_of(shape)
    coordinates = [
        arrays.Index(np.asarray(row), axis, shape[axis], strides[axis])
        for axis, row in enumerate(index)
    ]
    policy = _policy(writing, None, bounds.READ)
    rest = whole(shape, range(len(index), len(shape)))
    return arrays.select([arrays.zipped(coordinates, policy, trace), *rest], policy, trace)


def nonzero(x: Values, trace: Trace) -> Values:
    trace.apply("nonzero.order")
    trace.loose = "signed"
    if not x.ndim:
        trace.may_accept(ValueRefusal("nonzero.zero-d", "a 0-d array has no coordinates"))
    if x.dtype.kind != "b":
        trace.apply("nonzero.truth")
    with np.errstate(invalid="ignore"):
        flat = true_positions(np.asarray(results.computed(x, trace) != 0), trace)
    coordinates = np.empty((flat.size, x.ndim), np.int64)
    for axis, stride in enumerate(strides_of(x.shape)):
        coordinates[:, axis] = whole_strides = flat // stride
        flat = flat - whole_strides * stride
    return coordinates


MASKED_SELECT, MASKED_FILL, MASKED_SCATTER = "masked.select", "masked.fill", "masked.scatter"


def masked(shape: Shape, mask: Any, clause: str, trace: Trace) -> Selection:
    """The elements under a mask that broadcasts: against the source, or to the target."""
    trace.apply(clause)
    mask = np.asarray(mask)
    if mask.dtype.kind != "b":
        raise TypeRefusal("masked.dtype", f"a mask of {mask.dtype} is not boolean")
    common = broadcast_shape([shape, mask.shape])
    if common is None or (common != shape and clause != MASKED_SELECT):
        raise ValueRefusal("masked.broadcast", f"a mask of shape {mask.shape} does not fit {shape}")
    if mask.shape != shape:
        trace.apply("masked.broadcast")
    within_limits(common, trace.limit)
    positions = np.flatnonzero(spread(mask, common))
    if common != shape:
        every = Selection(whole(shape, range(len(shape))), trace.limit).positions
        positions = results.gather(spread(every, common), positions)
    return Selection([Axes(positions, "mask")], trace.limit, may_repeat=False)


def one_value(value: Values, selection: Selection, trace: Trace) -> Values:
    """masked_fill writes the same value everywhere."""
    if value.ndim:
        trace.undefined("masked.fill")
        raise ValueRefusal("masked.fill", "the fill value must be 0-d")
    return spread(value, selection.shape)


def in_order(value: Values, selection: Selection, trace: Trace) -> Values:
    """masked_scatter uses up its values in row-major order."""
    needed = prod(selection.shape)
    if value.size < needed:
        raise ValueRefusal("masked.too-few", f"{needed} values are needed; {value.size} are given")
    return value.reshape(-1)[:needed]


def covered(value: Values, selection: Selection, trace: Trace) -> Values:
    """On the first lanes, the part of the value that the index covers."""
    if not value.ndim:
        return spread(value, selection.shape)
    part = value[tuple(map(slice, selection.shape[: value.ndim]))]
    if part.shape != selection.shape:
        reason = f"a value of shape {value.shape} does not cover {selection.shape}"
        raise ValueRefusal("write.mismatch", reason)
    return part


def _on_axis(select: Callable[..., Selection], call: Call) -> Selection:
    case = call.case
    return select(call.shape, call.key[0], case.axis, call.trace, case.writes, case.mode)


MEANINGS: Meanings = {
    "take": lambda c: _on_axis(take, c),
    "put": lambda c: _on_axis(take, c),
    "take_along_axis": lambda c: _on_axis(take_along_axis, c),
    "put_along_axis": lambda c: _on_axis(take_along_axis, c),
    "gather_nd": lambda c: gather_nd(c.shape, c.key[0], c.trace, writing=False),
    "scatter_nd": lambda c: gather_nd(c.shape, c.key[0], c.trace, writing=True),
    "nonzero": lambda c: nonzero(c.x, c.trace),
    "masked_select": lambda c: masked(c.shape, c.key[0], MASKED_SELECT, c.trace),
    "masked_fill": lambda c: masked(c.shape, c.key[0], MASKED_FILL, c.trace),
    "masked_scatter": lambda c: masked(c.shape, c.key[0], MASKED_SCATTER, c.trace),
}
