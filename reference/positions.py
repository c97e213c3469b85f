"""A Selection: for each position of a result, the row-major position of its source."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from math import prod
from typing import Literal

import numpy as np

from indexspec.model import limits
from indexspec.model.case import Shape
from indexspec.model.dtypes import Values
from indexspec.model.errors import Refusal
from indexspec.reference.trace import Trace

# "element": one integer for each axis. "mask": a sole mask over every axis. "open": the result
# may be a view or a copy.
Kind = Literal["basic", "element", "mask", "arrays", "function", "view", "open"]
# Among `Selection.others`, what is no input.
CONSTANT = -1


@dataclass(slots=True)
class Axes:
    """Consecutive result axes, and what each position along them adds to the source position."""

    offsets: Values | range
    origin: str = ""
    stray: Values | None = None  # where an index was out of range, so that its offset is void


@dataclass
class Selection:
    """Its shape is known at any size. Its positions are worked out when they are asked for."""

    parts: Sequence[Axes]
    limit: int | None
    kind: Kind = "function"
    # A write reports a bad value before a stray index, so this refusal waits to be raised.
    refusal: Refusal | None = None
    may_repeat: bool = True
    # Positions past the last of x run on through these arrays, each under its number as an input.
    others: dict[int, Values] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.shape: Shape = ()
        self.origins: tuple[str, ...] = ()
        self._strays = False
        for part in self.parts:
            lengths = (
                (len(part.offsets),) if isinstance(part.offsets, range) else part.offsets.shape
            )
            self.shape += lengths
            self.origins += (part.origin,) * len(lengths)
            self._strays |= part.stray is not None

    @cached_property
    def positions(self) -> Values:
        """Every sum of one offset from each part."""
        within_limits(self.shape, self.limit)
        if 0 in self.shape or not self.parts:
            return np.zeros(self.shape, np.int64)
        return np.asarray(reduce(np.add.outer, [_listed(part.offsets) for part in self.parts]))

    @property
    def repeats(self) -> bool:
        return self.may_repeat and repeats(self.positions)

    @property
    def stray(self) -> Values | None:
        if not self._strays or 0 in self.shape:
            return None
        within_limits(self.shape, self.limit)
        each = [
            np.zeros(np.shape(p.offsets), bool) if p.stray is None else p.stray for p in self.parts
        ]
        return np.asarray(reduce(np.logical_or.outer, each))


def _listed(offsets: Values | range) -> Values:
    if not isinstance(offsets, range):
        return offsets
    return np.arange(offsets.start, offsets.stop, offsets.step, dtype=np.int64)


def within_limits(shape: Shape, limit: int | None) -> None:
    limits.within("the result's rank", len(shape), limits.RANK)
    limits.within("the result's number of elements", prod(shape), limit or limits.RESULT_ELEMENTS)
    # NumPy cannot make even an empty array whose other lengths overflow a byte count.
    limits.within("the product of the result's lengths", prod(filter(None, shape)), 2**58)


def strides_of(shape: Shape) -> tuple[int, ...]:
    limits.within("the rank", len(shape), limits.RANK)
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * (shape[axis] or 1)
    return tuple(strides)


def whole(shape: Shape, axes: range) -> list[Axes]:
    strides = strides_of(shape)
    return [Axes(range(0, shape[a] * strides[a], strides[a]), f"axis {a}") for a in axes]


def true_positions(mask: Values, trace: Trace) -> Values:
    """A broadcast mask can be far larger than memory, so its stored elements are counted first."""
    stored = mask[(*[slice(None) if stride else slice(1) for stride in mask.strides], ...)]
    if not (count := int(np.count_nonzero(stored))):
        return np.zeros(0, np.int64)
    within_limits((count * (mask.size // stored.size),), trace.limit)
    limits.within("the mask's number of elements", mask.size, limits.OPERAND_ELEMENTS)
    return mask.ravel().nonzero()[0]


def repeats(positions: Values) -> bool:
    is_dense = positions.size > 4096 and positions.max() < 4 * positions.size
    if is_dense and positions.min() >= 0:  # marking them is quicker than sorting them
        seen = np.zeros(4 * positions.size, bool)
        seen[positions] = True
        return bool(np.count_nonzero(seen) < positions.size)
    ordered = np.sort(positions, axis=None)
    return bool(np.count_nonzero(ordered[1:] == ordered[:-1]))


def broadcast_shape(shapes: Sequence[Shape]) -> Shape | None:
    """Align at the last axis; lengths agree when they are equal or one of them is 1."""
    common = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, length in enumerate(shape, len(common) - len(shape)):
            if common[axis] == 1:
                common[axis] = length
            elif length not in (1, common[axis]):
                return None
    return tuple(common)


def spread(values: Values, shape: Shape) -> Values:
    return values if values.shape == shape else np.broadcast_to(values, shape)
