"""A Selection: for each position of a result, the row-major position of its source."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Literal

import numpy as np

from indexspec.model import limits
from indexspec.model.case import Shape
from indexspec.model.dtypes import Values
from indexspec.reference.trace import Refusal

# "element": one integer for each axis. "mask": a sole mask over every axis.
Kind = Literal["basic", "element", "mask", "arrays", "function"]


@dataclass(slots=True)
class Selection:
    positions: Values
    kind: Kind = "function"
    origins: tuple[str, ...] = ()
    stray: Values | None = None  # where an index was out of range, so that `positions` is void
    # A write reports a bad value before a stray index, so this refusal waits to be raised.
    refusal: Refusal | None = None
    may_repeat: bool = True


@dataclass(slots=True)
class Part:
    """Consecutive result axes, and what each position along them adds to the source position."""

    offsets: Values | range
    origin: str
    stray: Values | None = None

    @property
    def shape(self) -> Shape:
        return (len(self.offsets),) if isinstance(self.offsets, range) else self.offsets.shape


def strides_of(shape: Shape) -> tuple[int, ...]:
    limits.within("the rank", len(shape), limits.RANK)
    return _strides(shape)


@lru_cache(maxsize=4096)
def _strides(shape: Shape) -> tuple[int, ...]:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * (shape[axis] or 1)
    return tuple(strides)


def whole(shape: Shape, axes: range) -> list[Part]:
    strides = strides_of(shape)
    return [Part(range(0, shape[a] * strides[a], strides[a]), f"axis {a}") for a in axes]


def within_limits(shape: Shape) -> None:
    size = prod(shape)
    if 0 < size <= limits.RESULT_ELEMENTS and len(shape) <= limits.RANK:
        return
    limits.within("the result's rank", len(shape), limits.RANK)
    limits.within("the result's number of elements", size, limits.RESULT_ELEMENTS)
    # NumPy cannot make even an empty array whose other lengths overflow a byte count.
    limits.within("the product of the result's lengths", prod([n or 1 for n in shape]), 2**58)


def true_positions(mask: Values) -> Values:
    """The row-major positions at which a mask is true."""
    if mask.size > limits.RESULT_ELEMENTS:
        # A broadcast mask can be far larger than memory: count each stored element only once.
        stored = mask[tuple([slice(None) if stride else slice(1) for stride in mask.strides])]
        count = int(np.count_nonzero(stored)) * (mask.size // stored.size)
        within_limits((count,))
        if not count:
            return np.zeros(0, np.int64)
        limits.within("the mask's number of elements", mask.size, limits.OPERAND_ELEMENTS)
    return mask.ravel().nonzero()[0]


def combine(parts: Sequence[Part], base: int = 0) -> Selection:
    """Source position = base + the sum of each part's offset."""
    shape: Shape = ()
    origins: tuple[str, ...] = ()
    stray = None
    for part in parts:
        own = part.shape
        shape += own
        origins += (part.origin,) * len(own)
        if part.stray is not None:
            stray, stray_rank = part.stray.reshape(own), len(shape)
    within_limits(shape)
    if 0 in shape:
        return Selection(np.zeros(shape, np.int64), "function", origins)
    if stray is not None:
        stray = spread(stray.reshape(stray.shape + (1,) * (len(shape) - stray_rank)), shape)
    return Selection(_sums(parts, base).reshape(shape), "function", origins, stray)


def _sums(parts: Sequence[Part], base: int) -> Values:
    """Every sum of one offset from each part, in row-major order."""
    sums: Values | range = range(base, base + 1)
    for part in reversed(parts):
        offsets = part.offsets
        if not isinstance(offsets, range):
            sums = _every_sum(offsets.reshape(-1), sums)
        elif isinstance(sums, range) and (len(sums) == 1 or offsets.step == len(sums) * sums.step):
            # Each run ends where the next begins, so together they are one.
            first, step = offsets.start + sums.start, offsets.step // len(sums)
            sums = range(first, first + len(offsets) * len(sums) * step, step)
        else:
            sums = _every_sum(_as_vector(offsets), sums)
    return _as_vector(sums)


def _every_sum(outer: Values, inner: Values | range) -> Values:
    if len(inner) == 1:
        return outer + inner[0] if inner[0] else outer
    inner = _as_vector(inner)
    if inner.size > 12 or outer.size < 512:
        return (outer[:, None] + inner).reshape(-1)
    # Broadcasting is slow along a short last axis.
    sums = np.empty((outer.size, inner.size), np.int64)
    for column, offset in enumerate(inner):
        np.add(outer, offset, out=sums[:, column])
    return sums.reshape(-1)


def _as_vector(offsets: Values | range) -> Values:
    if not isinstance(offsets, range):
        return offsets
    # arange finds its length in floating point, so give it a stop that lies on a step.
    stop = offsets.start + len(offsets) * offsets.step
    return np.arange(offsets.start, stop, offsets.step, dtype=np.int64)


def broadcast_shape(shapes: Sequence[Shape]) -> Shape | None:
    """Align at the last axis; lengths agree when they are equal or one of them is 1."""
    if len(shapes) == 1:
        return shapes[0]
    common = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, length in enumerate(shape, len(common) - len(shape)):
            if common[axis] == 1:
                common[axis] = length
            elif length not in (1, common[axis]):
                return None
    return tuple(common)


def spread(values: Values, shape: Shape) -> Values:
    if values.shape == shape:
        return values
    if not 0 < prod(shape) <= 2048 or values.dtype.hasobject:
        return np.broadcast_to(values, shape)
    # At this size a copy costs less than a view.
    copy = np.empty(shape, values.dtype)
    copy[...] = values
    return copy
