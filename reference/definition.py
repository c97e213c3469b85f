"""The definition of `x[key]`: from one position of the result to one position of x.

It is plain Python, and follows the chapters on keys under their default choices. An index array is
an `Integers` or a `Mask`. Nothing runs on it but the test that holds the reference to it.
"""

from dataclasses import dataclass
from itertools import product
from types import EllipsisType

Position = tuple[int, ...]
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Integers:
    shape: Shape
    at: dict[Position, int]


@dataclass(frozen=True)
class Mask:
    shape: Shape
    at: dict[Position, bool]


Entry = int | slice | EllipsisType | Integers | Mask | None


class Refused(Exception):
    """Its argument is the clause."""


def positions(shape: Shape) -> list[Position]:
    """In row-major order."""
    return list(product(*map(range, shape)))


def integer(index: int, length: int, clause: str) -> int:
    """int.select, int.negative, array.negative"""
    if not -length <= index < length:
        raise Refused(clause)
    return index + length if index < 0 else index


def run(entry: slice, length: int) -> list[int]:
    """slice.select to slice.empty, and slice.clamp"""
    step = 1 if entry.step is None else entry.step
    if step == 0:
        raise Refused("slice.zero-step")
    lowest, highest = (0, length) if step > 0 else (-1, length - 1)

    def bound(given: int | None, default: int) -> int:
        if given is None:
            return default
        return min(max(given + length if given < 0 else given, lowest), highest)

    start = bound(entry.start, lowest if step > 0 else highest)
    stop = bound(entry.stop, highest if step > 0 else lowest)
    return list(range(start, stop, step))


def covered_axes(key: tuple[Entry, ...], rank: int) -> list[tuple[Entry, range]]:
    """key.axes, ellipsis.expand, key.trailing: each entry with the axes of x that it covers."""
    if key.count(...) > 1:
        raise Refused("ellipsis.single")
    key = key if ... in key else (*key, ...)
    widths = [len(e.shape) if isinstance(e, Mask) else int(e not in (None, ...)) for e in key]
    if sum(widths) > rank:
        raise Refused("key.too-many")
    widths[key.index(...)] = rank - sum(widths)
    return [(e, range(sum(widths[:n]), sum(widths[: n + 1]))) for n, e in enumerate(key)]


def true_positions(mask: Mask, lengths: Shape) -> list[Position]:
    """mask.shape, mask.empty-axis, mask.select, mask.order"""
    if any(
        mask_length not in (0, length)
        for mask_length, length in zip(mask.shape, lengths, strict=True)
    ):
        raise Refused("mask.shape")
    return [position for position in positions(mask.shape) if mask.at[position]]


def broadcast(shapes: list[Shape]) -> Shape:
    """array.broadcast, array.mismatch"""
    common = []
    for axis in range(-max(map(len, shapes), default=0), 0):
        lengths = {shape[axis] for shape in shapes if len(shape) >= -axis} - {1}
        if len(lengths) > 1:
            raise Refused("array.mismatch")
        common.append(min(lengths, default=1))
    return tuple(common)


def within(shape: Shape, position: Position) -> Position:
    """Where a position of the common shape falls in one of the shapes that broadcast to it."""
    trailing = position[len(position) - len(shape) :]
    return tuple(0 if length == 1 else n for n, length in zip(trailing, shape, strict=True))


class Definition:
    """`shape` is the result's, and `result[position]` is `x[source(position)]`."""

    def __init__(self, shape: Shape, key: tuple[Entry, ...]) -> None:
        self.lengths = shape
        # For each axis of the result that is not the arrays': its axis of x, and the positions.
        self.runs: list[tuple[int | None, list[int]]] = []
        # For each array: its axes of x, its shape, and the positions that each element gives.
        self.arrays: list[tuple[range, Shape, dict[Position, Position]]] = []
        places: list[int] = []
        self.front = 0
        for place, (entry, axes) in enumerate(covered_axes(key, len(shape))):
            if isinstance(entry, int | Integers | Mask):
                self.front = self.front if places else len(self.runs)  # mixed.adjacent
                places.append(place)
            match entry:
                case None:  # newaxis.insert
                    self.runs.append((None, [0]))
                case EllipsisType():
                    self.runs += [(axis, list(range(shape[axis]))) for axis in axes]
                case slice():
                    self.runs.append((axes[0], run(entry, shape[axes[0]])))
                case int():  # mixed.integer: it is an array of rank 0
                    chosen = integer(entry, shape[axes[0]], "bounds.integer")
                    self.arrays.append((axes, (), {(): (chosen,)}))
                case Integers(array_shape, at):  # array.select, array.shape
                    self.arrays.append(
                        (axes, array_shape, {p: (index,) for p, index in at.items()})
                    )
                case Mask():  # mixed.mask: it is a vector of its true positions
                    true = true_positions(entry, shape[axes.start : axes.stop])
                    self.arrays.append((axes, (len(true),), {(n,): p for n, p in enumerate(true)}))
        if places and places[-1] - places[0] >= len(places):  # mixed.separated
            self.front = 0
        self.common = broadcast([array_shape for _, array_shape, _ in self.arrays])
        others = tuple(len(selected) for _, selected in self.runs)
        self.shape = others[: self.front] + self.common + others[self.front :]
        for position in positions(self.common):  # bounds.read, even if the result is empty
            self._zipped(position)

    def source(self, position: Position) -> Position:
        end = self.front + len(self.common)
        found = self._zipped(position[self.front : end])
        for (axis, selected), n in zip(
            self.runs, position[: self.front] + position[end:], strict=True
        ):
            if axis is not None:
                found[axis] = selected[n]
        return tuple(found[axis] for axis in range(len(self.lengths)))

    def _zipped(self, position: Position) -> dict[int, int]:
        """array.zip: at one position of their common shape, each array gives its coordinates."""
        return {
            axis: integer(index, self.lengths[axis], "bounds.read")
            for axes, shape, at in self.arrays
            for axis, index in zip(axes, at[within(shape, position)], strict=True)
        }
