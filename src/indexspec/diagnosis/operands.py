"""Changing one operand of a case, and the plainest contents that an operand can have."""

from collections.abc import Callable, Iterator
from math import prod

import numpy as np
from msgspec.structs import replace

from indexspec.model.case import Array, Case, Count, Distinct, Drawn, Shape, Spots
from indexspec.model.contents import contents, python, written_out
from indexspec.model.dtypes import KINDS, NUMPY, DType, Values
from indexspec.model.keys import SMALL

# A wrong position finds the right truth value half of the time, so booleans get several tries.
_TRUTHS = ((False,), (False, True, True, False), (True, False), (True,), (True, True, False))


def edited(array: Array, shape: Shape, edit: Callable[[Values], Values]) -> Array:
    """A small operand's values go through `edit`; a recipe only takes the new shape."""
    counts = array.values == Count() and array.dtype != "bool"
    if not array.size:
        return replace(array, shape=shape, values=(0,) if prod(shape) else ())
    if 0 < max(array.size, prod(shape)) <= SMALL and not counts:
        changed = np.asarray(edit(contents(array)))
        if not (KINDS[array.dtype] in "fc" and not isinstance(array.values, tuple)):
            return written_out(changed, array.layout, array.place)
    if isinstance(array.values, Spots):
        spots = {moved(at, array.size, prod(shape)) for at in array.values.at if prod(shape)}
        return replace(array, shape=shape, values=Spots(tuple(sorted(spots))))
    return replace(array, shape=shape)


def reshaped(array: Array, shape: Shape) -> Array:
    return edited(array, shape, lambda values: np.resize(values, shape))


def resized(array: Array, axis: int, length: int, from_end: bool = False) -> Array:
    old = array.shape[axis]
    start = old - length if from_end else 0
    shape = (*array.shape[:axis], length, *array.shape[axis + 1 :])
    return edited(array, shape, lambda v: v.take(np.arange(start, start + length) % old, axis))


def without_axis(array: Array, axis: int, from_end: bool = False) -> Array:
    shape = array.shape[:axis] + array.shape[axis + 1 :]
    return edited(array, shape, lambda values: values.take(-from_end, axis))


def with_axis(array: Array, axis: int) -> Array:
    shape = (*array.shape[:axis], 2, *array.shape[axis:])
    return edited(array, shape, lambda values: np.stack([values, values], axis))


def swapped(array: Array, first: int, second: int) -> Array:
    shape = list(array.shape)
    shape[first], shape[second] = shape[second], shape[first]
    return edited(array, tuple(shape), lambda values: values.swapaxes(first, second))


def moved(position: int, old: int, new: int) -> int:
    """The like of a position on an axis of another length: as negative, as far out of range."""
    if position < 0:
        return -1 - moved(-1 - position, old, new)
    if position >= old:
        return position - old + new if position < 2 * old + 8 else position
    return position if position < new or not new else new - 1 - (old - 1 - position) % new


def renumbered(array: Array, change: Callable[[int], int]) -> Array:
    """An index array with `change` applied to each position, or to its recipe's range."""
    if KINDS[array.dtype] not in "iuf" or not array.size:
        return array
    if array.size <= SMALL:
        given = contents(array)
        numbers = [change(int(n)) if np.isfinite(float(n)) else n for n in given.reshape(-1)]
        if numbers == given.reshape(-1).tolist():
            return array
        if KINDS[array.dtype] != "f":
            limits = np.iinfo(given.dtype)
            numbers = [min(max(n, limits.min), limits.max) for n in numbers]
        values = np.array(numbers, given.dtype).reshape(array.shape)
        return written_out(values, array.layout, array.place)
    match array.values:
        case Drawn(low, high) | Distinct(low, high) as recipe:
            low = change(low)
            high = max(change(high - 1), low) + 1
            return replace(array, values=replace(recipe, low=low, high=high))
        case tuple(listed):
            return replace(array, values=tuple(change(n) if type(n) is int else n for n in listed))
    return array


def plain_index(array: Array, length: int) -> Array:
    """A mask that is true but for its first entry, or positions that count down from the last."""
    values: Values
    if array.dtype == "bool":
        if array.size > SMALL:
            return replace(array, values=(True,))
        values = np.arange(array.size) >= (array.size > 1)
    else:
        if KINDS[array.dtype] in "iu":
            length = min(length, np.iinfo(NUMPY[array.dtype]).max + 1)
        if array.size > SMALL:
            return replace(array, values=Distinct(0, max(length, 1)))
        values = (length - 1 - np.arange(array.size)) % max(length, 1)
    typed = values.reshape(array.shape).astype(NUMPY[array.dtype])
    return written_out(typed, array.layout, array.place)


def scalar(dtype: DType) -> Array:
    return python(True if dtype == "bool" else 50.0 if KINDS[dtype] in "fc" else 50)


def plain_value(case: Case, shape: Shape) -> Array:
    """Values unlike those of x; sums of them stay exact."""
    if case.x.dtype == "bool":
        return Array("bool", shape, (True,))
    return Array(case.x.dtype, shape, Count(50) if case.combine == "replace" else (1, 2, 3))


def retyped(case: Case, dtype: DType) -> Iterator[Case]:
    """The case on another dtype: with plain contents, and then with what is left of its own."""
    if case.grad and KINDS[dtype] != "f":
        return
    value = case.value
    if not case.operation.labels:
        for values in _TRUTHS if dtype == "bool" else (Count(),):
            plain = replace(case, x=replace(case.x, dtype=dtype, values=values))
            if isinstance(value, Array) and value.place != "python":
                fresh = replace(plain_value(plain, value.shape), layout=value.layout)
                yield replace(plain, value=replace(fresh, place=value.place))
            elif isinstance(value, Array):
                yield replace(plain, value=replace(scalar(dtype), shape=value.shape))
            if not isinstance(value, Array) or value.dtype != case.x.dtype or not value.shape:
                yield plain
    if isinstance(value, Array) and value.dtype == case.x.dtype and value.place != "python":
        case = replace(case, value=replace(value, dtype=dtype))
    if case.operation.labels or KINDS[dtype] == KINDS[case.x.dtype]:
        yield replace(case, x=replace(case.x, dtype=dtype))
