"""Changing one operand of a case, and the plainest contents that an operand can have."""

from collections.abc import Callable, Iterator, Sequence
from math import prod

import numpy as np
from msgspec.structs import replace

from indexspec.model.batches import batch_axis
from indexspec.model.case import Array, Case, Count, Distinct, Drawn, Shape, Spots
from indexspec.model.contents import contents, python, written_out
from indexspec.model.dtypes import KINDS, NUMPY, DType, Values
from indexspec.model.keys import SMALL

# A wrong position finds the right truth value half of the time, so booleans get several tries.
_TRUTHS = ((False,), (False, True, True, False), (True, False), (True,), (True, True, False))


def _members_axis(array: Array) -> int | None:
    """Where its values run over the members. The axes of nested batches are taken as one."""
    return min((min(n, len(array.shape)) for n in array.batch if n is not None), default=None)


def members(array: Array) -> list[Values]:
    """The values of each batch member, or one array if unmapped. A recipe gives two members."""
    if (axis := _members_axis(array)) is None:
        return [contents(array)]
    listed = len(array.values) if isinstance(array.values, tuple) else 0
    count = listed // max(array.size, 1) or 2
    shape = (*array.shape[:axis], count, *array.shape[axis:])
    values = contents(replace(array, shape=shape, batch=()))
    return [np.asarray(values.take(number, axis)) for number in range(count)]


def holding(array: Array, each: Sequence[Values]) -> Array:
    """The operand with other values for its `members`."""
    array = replace(array, shape=each[0].shape)
    axis = _members_axis(array)
    listed = written_out(each[0] if axis is None else np.stack(each, axis), array.layout)
    array = replace(array, dtype=listed.dtype, values=listed.values)
    return replace(array, batch=tuple(batch_axis(array, n) for n in range(len(array.batch))))


def mapped_first(array: Array) -> Array:
    """The operand with its batch axes before the others."""
    turned = replace(array, batch=tuple(None if axis is None else 0 for axis in array.batch))
    return holding(turned, members(array)) if is_listed(array) else turned


def is_listed(array: Array) -> bool:
    """Whether its values are few, and are worth following through a change."""
    plain = array.values == Count() and array.dtype != "bool"
    recipe = KINDS[array.dtype] in "fc" and not isinstance(array.values, tuple)
    return 0 < array.size <= SMALL and not (plain or recipe)


def ordinary(array: Array) -> Array:
    if array.place == "python" and not array.shape:
        return array
    return replace(array, layout="contiguous", place="device", container="list")


def edited(array: Array, shape: Shape, edit: Callable[[Values], Values]) -> Array:
    """The operand in a new shape. Few values go through `edit`; a recipe stays as it is."""
    if not array.size:
        return replace(array, shape=shape, values=(0,) if prod(shape) else ())
    if is_listed(array) and prod(shape) <= SMALL:
        return holding(array, [np.asarray(edit(member)) for member in members(array)])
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
        given = np.stack(members(array))
        numbers = [change(int(n)) if np.isfinite(float(n)) else n for n in given.reshape(-1)]
        if numbers == given.reshape(-1).tolist():
            return array
        if KINDS[array.dtype] != "f":
            limits = np.iinfo(given.dtype)
            numbers = [min(max(n, limits.min), limits.max) for n in numbers]
        values = np.array(numbers, given.dtype).reshape(len(given), -1)
        return holding(array, [member.reshape(array.shape) for member in values])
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
    each: list[Values]
    numbers = range(len(members(array)) if array.batch else 1)
    if array.dtype == "bool":
        if array.size > SMALL:
            return replace(array, values=(True,))
        values = np.arange(array.size) >= (array.size > 1)
        each = [np.roll(values, number) for number in numbers]
    else:
        if KINDS[array.dtype] in "iu":
            length = min(length, np.iinfo(NUMPY[array.dtype]).max + 1)
        if array.size > SMALL:
            return replace(array, values=Distinct(0, max(length, 1)))
        values = length - 1 - np.arange(array.size)
        each = [(values - number) % max(length, 1) for number in numbers]
    dtype = NUMPY[array.dtype]
    return holding(array, [member.reshape(array.shape).astype(dtype) for member in each])


def scalar(dtype: DType) -> Array:
    return python(True if dtype == "bool" else 50.0 if KINDS[dtype] in "fc" else 50)


def plain_contents(case: Case) -> Count | tuple[int, ...]:
    """Ordinary numbers to write: they differ from those of x, or sum exactly if combined."""
    return Count(50) if case.combine == "replace" else (1, 2, 3)


def plain_value(case: Case, shape: Shape) -> Array:
    """An ordinary value to write, in the dtype of x."""
    batch = case.value.batch if isinstance(case.value, Array) else ()
    if case.x.dtype == "bool":
        return Array("bool", shape, (True,), batch=batch)
    return Array(case.x.dtype, shape, plain_contents(case), batch=batch)


def retyped(case: Case, dtype: DType) -> Iterator[Case]:
    """The case on another dtype: with plain contents, and then with what is left of its own."""
    if case.grad and KINDS[dtype] != "f":
        return
    value = case.value
    if not case.operation.labels:
        for values in _TRUTHS if dtype == "bool" else (Count(),):
            plain = case.changed(x=replace(case.x, dtype=dtype, values=values))
            if case.operation.index == "arrays":
                others = (plain_value(plain, getattr(other, "shape", ())) for other in case.key)
                plain = plain.changed(key=tuple(others))
            if isinstance(value, Array) and value.place != "python":
                fresh = replace(plain_value(plain, value.shape), layout=value.layout)
                yield plain.changed(value=replace(fresh, place=value.place))
            elif isinstance(value, Array):
                yield plain.changed(value=replace(scalar(dtype), shape=value.shape))
            if not isinstance(value, Array) or value.dtype != case.x.dtype or not value.shape:
                yield plain
    if isinstance(value, Array) and value.dtype == case.x.dtype and value.place != "python":
        case = case.changed(value=_in_dtype(value, dtype))
    if case.operation.labels or KINDS[dtype] == KINDS[case.x.dtype]:
        yield case.changed(x=_in_dtype(case.x, dtype))


def _in_dtype(array: Array, dtype: DType) -> Array:
    """Its numbers are written as the dtype holds them: one that overflows would not read back."""
    if isinstance(array.values, tuple) and KINDS[array.dtype] == KINDS[dtype]:
        listed = contents(Array(array.dtype, (len(array.values),), array.values))
        with np.errstate(all="ignore"):
            array = replace(array, values=written_out(listed.astype(NUMPY[dtype])).values)
    return replace(array, dtype=dtype)
