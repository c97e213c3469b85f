"""Slices that start where an array says, and the general gather and scatter."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from indexspec.model.case import Shape
from indexspec.model.dtypes import Values, kind
from indexspec.model.keys import window_lengths
from indexspec.reference import keys, reductions, selection, writes
from indexspec.reference.meanings import Call, Meanings
from indexspec.reference.positions import Axes, Selection, spread, strides_of, within_limits
from indexspec.reference.trace import IndexRefusal, Trace, TypeRefusal, ValueRefusal


def dynamic_slice(call: Call, lengths: Shape) -> Selection:
    trace, shape = call.trace, call.shape
    clause = "dynamic.update" if call.case.writes else "dynamic.slice"
    trace.apply(clause)
    starts = list(map(np.asarray, call.key))
    if any(start.ndim or start.dtype.kind not in "iu" for start in starts):
        raise TypeRefusal(clause, "each start is one integer")
    if not len(starts) == len(lengths) == len(shape):
        raise ValueRefusal(clause, f"x has {len(shape)} axes, each with a start and a length")
    if not all(0 <= length <= n for length, n in zip(lengths, shape, strict=True)):
        raise ValueRefusal(clause, f"a window of shape {lengths} does not fit in {shape}")
    if len({getattr(start, "dtype", None) for start in call.key}) > 1:
        trace.may_refuse(TypeRefusal(clause, "the starts differ in their types"))
    parts = []
    for axis, stride in enumerate(strides_of(shape)):
        start = _start(starts[axis], lengths[axis], shape[axis], trace)
        offsets = range(start * stride, (start + lengths[axis]) * stride, stride)
        parts.append(Axes(offsets, f"axis {axis}"))
    return Selection(parts, trace.limit, "open", may_repeat=False)


def _start(given: Values, length: int, extent: int, trace: Trace) -> int:
    start = int(given)
    if start < 0:
        trace.apply("dynamic.negative")
        start += extent
    if given.dtype.kind == "u":
        trace.apply("dynamic.unsigned")
    if not 0 <= start <= extent - length:
        match trace.choose("dynamic.range"):
            case "raise":
                raise IndexRefusal("dynamic.range", f"a window from {given} on passes its axis")
            case "undefined":
                trace.undefined("dynamic.range")
    return min(max(start, 0), extent - length)


def gather_windows(
    call: Call,
    lengths: Shape,
    window_axes: Shape,
    collapsed: Shape,
    start_axes: Shape,
    batch_axes: Shape,
    index_batch_axes: Shape,
) -> Selection:
    trace, shape, index = call.trace, call.shape, np.asarray(call.key[0])
    clause = "general.scatter" if call.case.writes else "general.gather"
    trace.apply(clause)
    rank, batch, strides = len(shape), index.shape[:-1], strides_of(shape)
    kept = [axis for axis in range(rank) if axis not in (*collapsed, *batch_axes)]
    fits = (
        index.dtype.kind in "iu"
        and index.shape[-1:] == (len(start_axes),)
        and len(lengths) == rank
        and all(0 <= length <= n for length, n in zip(lengths, shape, strict=True))
        and all(_ascends(axes, rank) for axes in (collapsed, batch_axes))
        and all(_ascends(sorted((*axes, *batch_axes)), rank) for axes in (collapsed, start_axes))
        and all(lengths[axis] == 1 for axis in (*collapsed, *batch_axes))
        and len(window_axes) == len(kept)
        and _ascends(window_axes, len(batch) + len(kept))
        and _ascends(sorted(index_batch_axes), len(batch))
        and [shape[axis] for axis in batch_axes] == [batch[axis] for axis in index_batch_axes]
    )
    if not fits:
        trace.undefined(clause)
        raise ValueRefusal(clause, "the axes and lengths do not fit x and the indices")
    within_limits((*batch, *(lengths[axis] for axis in kept)), trace.limit)

    starts, stray = np.zeros(batch, np.int64), np.zeros(batch, bool)
    for place, axis in enumerate(start_axes):
        start, last = index[..., place], shape[axis] - lengths[axis]
        if start.dtype == np.uint64:
            start = np.minimum(start, np.uint64(2**62))
        start = start.astype(np.int64)
        starts += start.clip(0, last) * strides[axis]
        stray |= (start < 0) | (start > last)
    for axis, paired in zip(batch_axes, index_batch_axes, strict=True):
        trace.apply("general.batch")
        starts += _on_axis(np.arange(shape[axis]) * strides[axis], paired, len(batch))

    positions = np.expand_dims(starts, window_axes)
    for axis, place in zip(kept, window_axes, strict=True):
        offsets = np.arange(lengths[axis]) * strides[axis]
        positions = positions + _on_axis(offsets, place, positions.ndim)
    void = None
    if stray.any():
        trace.apply("general.range")
        if call.case.mode == ("drop" if call.case.writes else "fill"):
            void = spread(np.expand_dims(stray, window_axes), positions.shape)
        elif call.case.mode != "clamp":
            trace.undefined("general.range")
    return Selection([Axes(positions, "the windows", void)], trace.limit)


def _ascends(axes: Sequence[int], rank: int) -> bool:
    return all(first < second for first, second in pairwise((-1, *axes, rank)))


def _on_axis(offsets: Values, axis: int, rank: int) -> Values:
    return offsets.reshape((-1,) + (1,) * (rank - axis - 1))


def nonzero_sized(call: Call, size: int, fill: int) -> Values:
    found = selection.nonzero(call.x, call.trace)
    # A library may lack the plain function, whose shape depends on the data, and have this one.
    del call.trace.clauses["nonzero.order"]
    call.trace.apply("general.nonzero")
    if size < 0 or abs(fill) >= 2**31 or not call.shape:
        call.trace.undefined("general.nonzero")
        raise ValueRefusal("general.nonzero", "x has an axis, and the size is not negative")
    within_limits((size, len(call.shape)), call.trace.limit)
    result = np.full((size, len(call.shape)), fill, np.int64)
    result[: len(found)] = found[:size]
    return result


def apply_at(call: Call, function: str) -> Values:
    key = call.key[0] if len(call.key) == 1 and not call.case.tupled else call.key
    selected = keys.locate(call.shape, key, call.trace, writing=True)
    call.trace.apply("general.apply")
    if selected.refusal:
        raise selected.refusal
    result = np.array(call.x, order="C")
    chosen, counts = np.unique(writes.kept(selected.positions, selected), return_counts=True)
    if kind(result.dtype) not in "if":
        call.trace.undefined("general.apply")
        return result
    values = result.take(chosen).astype(np.float64)
    with np.errstate(all="ignore"):
        applied = values * (-1.0) ** counts if function == "negative" else values**2.0**counts
        is_exact = (abs(applied) <= reductions.whole_numbers(result.dtype) / 2) & (values % 1 == 0)
        if not is_exact.all() or (kind(result.dtype) == "f" and not values.all()):
            call.trace.undefined("general.apply")
        result.reshape(-1)[chosen] = applied.astype(result.dtype)
    return result


MEANINGS: Meanings = {
    "dynamic_slice": dynamic_slice,
    "dynamic_update_slice": lambda c: dynamic_slice(c, window_lengths(c.case)),
    "gather_windows": gather_windows,
    "scatter_windows": lambda c, **axes: gather_windows(c, window_lengths(c.case), **axes),
    "nonzero_sized": nonzero_sized,
    "apply_at": apply_at,
}
