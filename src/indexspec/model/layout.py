"""Memory layouts: the buffer behind an operand, and the view of it that is the operand."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from indexspec.model.case import LAYOUTS, Array, Case, Layout, Shape
from indexspec.model.contents import contents, slab_shape
from indexspec.model.copying import assign
from indexspec.model.dtypes import Values

GUARD = 113
# The layouts that differ from a contiguous one in their strides alone.
STRIDED = tuple(name for name in LAYOUTS if not name.startswith(("contiguous", "broadcast")))


@dataclass(frozen=True)
class View:
    """Steps from a contiguous buffer to the operand. Those that are set apply in this order."""

    buffer: Shape
    key: tuple[Any, ...] | None = None
    axes: tuple[int, ...] | None = None
    flip: tuple[int, ...] | None = None
    broadcast: Shape | None = None

    def own(self, buffer: Values) -> Values:
        """The cells of a host buffer that the operand shows, before any broadcast."""
        if self.key is not None:
            buffer = buffer[self.key]
        if self.axes is not None:
            buffer = buffer.transpose(self.axes)
        return buffer if self.flip is None else buffer[(slice(None, None, -1),) * len(self.flip)]


def view_of(shape: Shape, layout: Layout) -> View:
    """The view for a layout, or for the nearest one if it means nothing at this rank."""
    rank = len(shape)
    odd = slice(1, None, 2)
    match layout:
        case "offset":
            return View((3, *shape), (1, ...))
        case "cropped" | "stepped" | "stepped-rows" | "tangled" if not rank:
            return view_of(shape, "offset")
        case "cropped":
            padded = [axis in (0, rank - 1) for axis in range(rank)]
            return View(
                tuple(n + 3 if pad else n for n, pad in zip(shape, padded, strict=True)),
                tuple(
                    slice(1, n + 1) if p else slice(None)
                    for n, p in zip(shape, padded, strict=True)
                ),
            )
        case "stepped":
            return View((*shape[:-1], 2 * shape[-1] + 1), (..., odd))
        case "stepped-rows":
            return View((2 * shape[0] + 1, *shape[1:]), (odd, ...))
        case "transposed" if rank > 1:
            return View(shape[::-1], axes=tuple(reversed(range(rank))))
        case "permuted" if rank > 1:
            return View((*shape[1:], shape[0]), axes=(rank - 1, *range(rank - 1)))
        case "tangled":
            axes = (rank - 1, *range(rank - 1)) if rank > 1 else None
            return View((2, *shape[1:], 3 * shape[0] + 1), (1, ..., slice(1, None, 3)), axes)
        case "reversed" if rank:
            return View(shape, flip=tuple(range(rank)))
        case "broadcast" | "broadcast-last" if slab_shape(shape, layout) != shape:
            return View(slab_shape(shape, layout), broadcast=shape)
    return View(shape)


# What is known of how an array lies in memory: nothing, that it is contiguous in row-major order,
# or that it is moreover the whole of its buffer.
Packing = Literal["", "contiguous", "whole"]


def packing_of(array: Array) -> Packing:
    return (
        "whole"
        if array.layout == "contiguous"
        else "contiguous"
        if array.layout == "offset"
        else ""
    )


def without_layouts(case: Case, lacking: Collection[str]) -> Case:
    """The framework's own operands are contiguous instead."""

    def changed(array: Array) -> Array:
        lacks = array.layout in lacking and array.place != "numpy"
        return replace(array, layout="contiguous") if lacks else array

    return case.map_arrays(changed)


class LaidOut(NamedTuple):
    values: Values
    buffer: Values  # read-only and contiguous, with guard values outside the view


def laid_out(array: Array) -> LaidOut:
    values = contents(array)
    if array.layout == "contiguous":
        return LaidOut(values, values)
    view = view_of(array.shape, array.layout)
    buffer = np.empty(view.buffer, values.dtype)
    if view.key is not None:
        buffer.fill(GUARD)
        if array.dtype == "bool":
            buffer.reshape(-1)[::3] = False
    cells = view.own(buffer)
    assign(cells, values if view.broadcast is None else values[tuple(map(slice, cells.shape))])
    buffer.flags.writeable = False
    return LaidOut(values, buffer)
