"""Reading a strided view in the model's terms: its layout, and the key that makes it."""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from indexspec.model.case import BasicEntry, Layout, Slice, ViewOf
from indexspec.model.dtypes import Values

_MOST_TURNED = 5  # axes


class Strided(NamedTuple):
    """In elements. Only `layout` takes a stride that is negative."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int

    def long_axes(self) -> list[tuple[int, int]]:
        """The stride and length of each axis on which the stride matters."""
        return [(s, n) for s, n in zip(self.strides, self.shape, strict=True) if n > 1]


def _dense(axes: list[tuple[int, int]]) -> bool:
    step = 1
    for stride, length in reversed(axes):
        if stride != step:
            return False
        step *= length
    return True


def layout(view: Strided) -> Layout:
    """The named layout that is most like the view, for a replay to use."""
    axes = view.long_axes()
    if any(stride < 0 for stride, _ in axes):
        return "reversed"
    if 0 in view.shape or _dense(axes):
        return "offset" if view.offset else "contiguous"
    if view.shape[0] > 1 and not view.strides[0]:
        return "broadcast"
    if view.shape[-1] > 1 and not view.strides[-1]:
        return "broadcast-last"
    if _dense(axes[::-1]):
        return "transposed"
    if _dense(sorted(axes, reverse=True)):
        return "permuted"
    if axes != sorted(axes, reverse=True):
        return "tangled"
    return "cropped" if axes[-1][0] == 1 else "stepped"


def of_cells(cells: Values) -> Strided | None:
    """From the place in memory of each element, if a view can have them there."""
    jumps = [np.unique(np.diff(cells, axis=axis)) for axis in range(cells.ndim)]
    if not cells.size or any(len(each) > 1 for each in jumps):
        return None
    steps = tuple(int(each[0]) if len(each) else 1 for each in jumps)
    return Strided(cells.shape, steps, int(cells.flat[0]))


def overlaps_itself(view: Strided) -> bool:
    """Whether two elements may share memory. It is also true of some axes that interleave."""
    reach = 0
    for stride, length in sorted(view.long_axes()):
        if stride <= reach:
            return 0 not in view.shape
        reach += stride * (length - 1)
    return False


def view_between(whole: Strided, part: Strided) -> ViewOf | None:
    """The key and the order of axes that make `part` from `whole`, if there are such."""
    axes = range(len(part.shape))
    for order in permutations(axes) if len(axes) <= _MOST_TURNED else [tuple(axes)]:
        shape, steps = (tuple(each[axis] for axis in order) for each in (part.shape, part.strides))
        if (key := _key_between(whole, Strided(shape, steps, part.offset))) is not None:
            return ViewOf(key, None if order == tuple(axes) else tuple(map(order.index, axes)))
    return None


def _key_between(whole: Strided, part: Strided) -> tuple[BasicEntry, ...] | None:
    starts, rest = [0] * len(whole.shape), part.offset - whole.offset
    for axis in sorted(range(len(starts)), key=lambda axis: -whole.strides[axis]):
        if whole.shape[axis] > 1 and whole.strides[axis]:
            starts[axis], rest = divmod(rest, whole.strides[axis])
    if rest or not all(0 <= start < n for start, n in zip(starts, whole.shape, strict=True)):
        return None

    key: list[BasicEntry] = []
    left = list(zip(part.shape, part.strides, strict=True))
    for start, length, stride in zip(starts, whole.shape, whole.strides, strict=True):
        count, jump = left[0] if left else (0, 0)
        if count == 1:
            step = 1
        elif stride and jump % stride == 0:
            step = jump // stride
        else:
            step = 0  # no slice of this axis makes the next one of `part`
        if step and (last := start + (count - 1) * step) < length:
            key.append(Slice(start, last + 1, step if step > 1 else None))
            del left[0]
        else:
            key.append(start)
    return None if left else tuple(key)
