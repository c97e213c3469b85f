"""Slices at run time, and the general gather and scatter."""

from math import prod

import numpy as np
from msgspec.structs import replace

from indexspec.corpus.build.rearranging import Drawer, Drawing
from indexspec.model.case import Array, Case, Coins, Distinct, Drawn, Entry, Slice
from indexspec.model.contents import python
from indexspec.model.dtypes import KINDS, DType
from indexspec.model.operations import Mode, Op


def _start(d: Drawing, dtype: DType, length: int, extent: int, strays: bool) -> int:
    least, most = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    start = d.within(extent - length)
    if strays:
        last = extent - length
        start = d.dice.pick(
            (last + 1, last + 1, extent, extent + 3, -1, -extent - 1, most - last - 1, least)
        )
    elif least and start < extent and d.dice.below(4) == 0:
        start -= extent
    return min(max(start, least), most)


def _dynamic_slice(d: Drawing) -> Case:
    """On every axis, or on one with the others whole, which is all that some frameworks can say."""
    moving = range(d.rank) if d.dice.below(2) else [d.axis]
    is_python = d.dice.below(4) == 0
    dtype: DType = "int32" if is_python else d.traits.index_dtype
    starts: list[Entry] = []
    lengths = []
    for axis, extent in enumerate(d.x.shape):
        length = extent if axis not in moving else d.dice.pick((1, 2, d.within(extent), extent - 1))
        lengths.append(length := min(max(length, 0), extent))
        strays = bool(d.traits.stray) and (axis == d.axis or not d.dice.below(3))
        start = _start(d, dtype, length, extent, strays) if axis in moving else 0
        is_array = axis in moving and not is_python
        starts.append(Array(dtype, (), (start,)) if is_array else python(start))
    if d.op == "dynamic_slice":
        return d.call(*starts, lengths=tuple(lengths))
    return d.call(*starts, value=d.like_x(tuple(lengths)))


def _windows(d: Drawing) -> Case:
    shape, dice, is_write = d.x.shape, d.dice, d.op == "scatter_windows"
    axes = [axis for axis in dice.shuffled(range(d.rank)) if shape[axis]]
    batch_axes = sorted(axes[: dice.pick((0, 0, 1, 2))][: max(len(axes) - 1, 0)])
    start_axes = [axis for axis in axes if axis not in batch_axes][: dice.pick((1, 1, 2, 3))]
    collapsed = sorted(axis for axis in start_axes if dice.below(2))
    lengths = [
        1 if axis in (*collapsed, *batch_axes) else min(dice.pick((1, 2, 3, n)), n)
        for axis, n in enumerate(shape)
    ]
    for axis in start_axes if d.x.size > 500 else ():
        lengths[axis] = min(lengths[axis], 3)

    free = dice.pick(((), (2,), (3,), (2, 2), (1,)))
    labelled = dice.shuffled([*((n, None) for n in free), *((shape[a], a) for a in batch_axes)])
    batch, owners = [length for length, _ in labelled], [owner for _, owner in labelled]
    kept = [lengths[axis] for axis in range(d.rank) if axis not in (*collapsed, *batch_axes)]
    window_axes = sorted(dice.shuffled(range(len(batch) + len(kept)))[: len(kept)])

    dtype, strays = d.traits.index_dtype, bool(d.traits.stray)
    starts = [
        _start(d, dtype, lengths[axis], shape[axis], strays and not dice.below(2))
        for _ in range(min(prod(batch), 13))
        for axis in start_axes
    ]
    starts = starts if strays else [n if n >= 0 else 0 for n in starts]
    index = Array(dtype, (*batch, len(start_axes)), tuple(starts) or (0,))
    modes: tuple[Mode | None, ...] = ("clamp", "drop" if is_write else "fill")
    fields = {
        "window_axes": tuple(window_axes),
        "collapsed": tuple(collapsed),
        "start_axes": tuple(start_axes),
        "batch_axes": tuple(batch_axes),
        "index_batch_axes": tuple(map(owners.index, batch_axes)),
        "mode": dice.pick(modes if strays else (None, *modes)),
    }
    if not is_write:
        return d.call(index, lengths=tuple(lengths), **fields)
    for place, length in zip(window_axes, kept, strict=True):
        batch.insert(place, length)
    combine = d.traits.action.combine if KINDS[d.x.dtype] in "iuf" else "replace"
    if combine == "replace":
        return d.call(index, value=d.like_x(tuple(batch)), **fields)
    d = d._replace(x=replace(d.x, values=Drawn(1, 9, d.traits.seed)))
    value = Array(d.x.dtype, tuple(batch), Drawn(1, 3 if combine == "multiply" else 9, 7))
    return d.call(index, value=value, combine=combine, **fields)


def _nonzero_sized(d: Drawing) -> Case:
    d = d._replace(x=replace(d.x, values=Coins(d.dice.pick((0, 20, 50, 100)), d.traits.seed)))
    size = d.dice.pick((0, 1, 3, d.x.size // 2, d.x.size + 2))
    return d.call(size=size, fill=d.dice.pick((0, -1, 9)))


def _apply_at(d: Drawing) -> Case:
    dtype: DType = d.x.dtype if d.x.dtype in ("int32", "int64", "float64") else "float32"
    d = d._replace(x=replace(d.x, dtype=dtype, values=Distinct(1, 7, d.traits.seed)))
    beyond = 2 if d.traits.stray else 0
    index = Array(
        d.traits.index_dtype, (3,), Drawn(-d.length, d.length + beyond or 1, d.traits.seed)
    )
    entry = d.dice.pick((index, index, index, Slice(1), -1)) if d.length else Slice()
    key = (*[Slice()] * d.axis, entry) if d.rank else ("...",)
    return d.call(*key, function=d.dice.pick(("negative", "square")))  # type: ignore[arg-type]


DRAWERS: dict[Op, Drawer] = {
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_slice,
    "gather_windows": _windows,
    "scatter_windows": _windows,
    "nonzero_sized": _nonzero_sized,
    "apply_at": _apply_at,
}
