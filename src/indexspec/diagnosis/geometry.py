"""Changing a case's axes, with its key and its value following.

A change need not give a valid case: the reference judges each one, and it counts only if it fails
as the original did.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from indexspec.diagnosis import operands as op
from indexspec.diagnosis import settings
from indexspec.model.batches import batch_axis, unmapped, whole
from indexspec.model.case import Array, Case, Entry, Grad, Jvp, Shape, Slice, ViewOf, Vmap
from indexspec.model.contents import contents, written_out
from indexspec.model.dtypes import DType
from indexspec.model.errors import InputError
from indexspec.model.keys import (
    VALUE,
    WHOLE,
    Slot,
    X,
    as_read,
    equal_key,
    indexed_axis,
    indexed_length,
    is_mask,
    operands,
    own_axis,
    partners,
    spans,
    underived,
    with_key,
    with_operand,
)
from indexspec.reference.cases import permitted

# Under these choices an invalid key still has a shape.
_LENIENT = {
    "bounds.integer": "as-array",
    "bounds.read": "clamp",
    "bounds.take": "clamp",
    "coerce.float": "integer",
}

# Axes of different operands whose lengths go together.
Dimension = frozenset[tuple[Slot, int]]


def length_of(case: Case, dimension: Dimension) -> int:
    return max(operands(case)[slot].shape[axis] for slot, axis in dimension)


def along(case: Case, axis: int) -> Dimension:
    """An axis of x, with those of index arrays that line up with it."""
    arrays, length = operands(case), case.x.shape[axis]
    tied = ((slot, at) for slot, at in partners(case, axis) if arrays[slot].shape[at] == length)
    return frozenset({(X, axis), *tied})


def dimensions(case: Case) -> list[Dimension]:
    """Each length that can change on its own, and then all that happen to be equal."""
    arrays = operands(case)
    lengths = {(s, axis): n for s, array in arrays.items() for axis, n in enumerate(array.shape)}
    found = [along(case, axis) for axis in range(len(case.x.shape))]
    tied = frozenset().union(*found)
    alike: dict[object, set[tuple[Slot, int]]] = {}
    for (slot, axis), length in lengths.items():
        if (slot, axis) not in tied:
            from_end = axis - len(arrays[slot].shape)
            alike.setdefault((slot == VALUE, from_end, length), set()).add((slot, axis))
    for place, length in lengths.items():
        if place[0] != VALUE:
            alike.setdefault(length, set()).add(place)
    return list(dict.fromkeys([*found, *map(frozenset, alike.values())]))


def with_length(case: Case, dimension: Dimension, length: int) -> Iterator[Case]:
    for from_end in (False, True):
        changed = case
        for slot, axis in sorted(dimension):
            array = op.resized(operands(changed)[slot], axis, length, from_end)
            changed = with_operand(changed, slot, array)
        changed = settings.on_lengths(case, _repositioned(case, changed))
        if any(slot == VALUE for slot, _ in dimension):
            yield changed
            continue
        if not from_end:
            yield from fitted(case, with_plain_indices(changed))
        yield from fitted(case, changed)


def kept_axes(before: Shape, after: Shape) -> list[int]:
    """The axes that are still there, where some lengths have changed or else one axis is gone."""
    axes = list(range(len(before)))
    if len(before) == len(after):
        return axes
    for lost in reversed(axes):
        if before[:lost] + before[lost + 1 :] == after:
            return axes[:lost] + axes[lost + 1 :]
    raise InputError("the shape has changed in more than one way")


def on_shape(case: Case, shape: Shape) -> Case:
    """The like of a call, on an x of this shape."""
    for lost in set(range(len(case.x.shape))).difference(kept_axes(case.x.shape, shape)):
        case = next(without_axis(case, lost))
    for axis, length in enumerate(shape):
        if length != case.x.shape[axis]:
            *_, case = with_length(case, along(case, axis), length)
    return case


def with_members(case: Case, level: int, numbers: Sequence[int]) -> Case:
    """The case with only these members of one batch. With one member, that vmap is gone."""

    def chosen(array: Array) -> Array:
        if (axis := batch_axis(array, level)) is not None and op.is_listed(array):
            for outer in range(level + 1, len(array.batch)):
                if (inserted := batch_axis(array, outer)) is not None and inserted <= axis:
                    axis += 1
            values = contents(whole(array, case)).take(numbers, axis)
            array = replace(array, values=written_out(values, array.layout).values)
        return array if numbers[1:] else _without_level(array, level)

    place = [n for n, t in enumerate(case.transforms) if isinstance(t, Vmap)][level]
    vmap = [Vmap(len(numbers))] if numbers[1:] else []
    transforms = (*case.transforms[:place], *vmap, *case.transforms[place + 1 :])
    return replace(case.map_arrays(chosen), transforms=transforms)


def _without_level(array: Array, level: int) -> Array:
    gone, batch = batch_axis(array, level), list(array.batch[:level])
    for outer in range(level + 1, len(array.batch)):
        axis = batch_axis(array, outer)
        if gone is not None and axis is not None:
            axis, gone = (axis - 1, gone) if axis > gone else (axis, gone + 1)
        batch.append(axis)
    while batch and batch[-1] is None:
        batch.pop()
    return replace(array, batch=tuple(batch))


def with_derivative(case: Case, derivative: Grad | Jvp) -> Case:
    transforms = (t if isinstance(t, Vmap) else derivative for t in case.transforms)
    return replace(case, transforms=tuple(transforms))


def with_bounds(case: Case, dtype: DType | None) -> Case:
    """The case with the NumPy scalars in its slices of this dtype, or as Python integers."""
    key = (replace(e, dtype=dtype) if isinstance(e, Slice) and e.dtype else e for e in case.key)
    return case.changed(key=tuple(key))


def with_plain_indices(case: Case, slots: Collection[Slot] | None = None) -> Case:
    for slot, array in operands(case).items():
        length = indexed_length(case, slot)
        if (slots is None or slot in slots) and (length or (slot >= 0 and is_mask(array))):
            case = with_operand(case, slot, op.plain_index(array, length or 0))
    return case


def _repositioned(old: Case, new: Case) -> Case:
    """`new`, with the positions in its key moved to fit the axes whose length changed."""
    if len(old.key) != len(new.key):
        return new
    key = list(new.key)
    for slot, entry in enumerate(key):
        before, after = indexed_length(old, slot), indexed_length(new, slot)
        if before is None or after is None or before == after:
            continue
        move = partial(op.moved, old=before, new=after)
        match entry:
            case Array():
                key[slot] = op.renumbered(entry, move)
            case Slice(start, stop):
                start, stop = (move(b) if isinstance(b, int) else b for b in (start, stop))
                key[slot] = replace(entry, start=start, stop=stop)
            case int():
                key[slot] = move(entry)
    return new.changed(key=tuple(key))


def in_brackets(case: Case) -> Iterator[Case]:
    """A function's call as the key that means the same, so that one fault has one minimal case."""
    if case.axis is None and case.operation.index in ("positions", "lanes"):
        case = case.changed(x=op.reshaped(case.x, (case.x.size,)), axis=0)
    if (key := equal_key(case)) is not None:
        yield replace(with_key(case, key), spelling=None)


def selection_shape(case: Case) -> Shape | None:
    read = replace(unmapped(underived(as_read(case))), beside_eager=False)
    try:
        results = permitted(read, _LENIENT).results
    except InputError:
        return None
    return results[0].shape if results else None


def fitted(old: Case, new: Case) -> Iterator[Case]:
    """`new`, with its value reshaped to broadcast to the selection as it did in `old`."""
    value = new.value
    if not (new.writes and isinstance(value, Array) and value.shape):
        yield new
        return
    before, after = selection_shape(old), selection_shape(new)
    if before is None or after is None or before == after:
        yield new
        return
    shapes = [after]
    if len(before) == len(after):
        pairs = zip(reversed(value.shape), reversed(before), reversed(after), strict=False)
        lengths = [now if n == was else 1 if n == 1 else now + 1 for n, was, now in pairs]
        shapes = [(*value.shape[: len(value.shape) - len(lengths)], *reversed(lengths))]
    elif value.shape != before:
        shapes = [value.shape, after[1:], (*after[:-1], 1), (1, *after), after]
    for shape in dict.fromkeys(shapes):
        yield new.changed(value=op.reshaped(value, shape))


def without_axis(case: Case, axis: int) -> Iterator[Case]:
    """The case on an x that lacks this axis."""
    for from_end in (False, True):
        changed = case.changed(x=op.without_axis(case.x, axis, from_end))
        for slot, index_axis in partners(case, axis):
            index = op.without_axis(operands(case)[slot], index_axis, from_end)
            changed = with_operand(changed, slot, index)
        if case.operation.brackets:
            changed = changed.changed(key=_key_without(case, changed.key, axis))
            if isinstance(case.value, ViewOf):
                kept = case.value.key[:axis] + case.value.key[axis + 1 :]
                changed = changed.changed(value=ViewOf(kept))
        else:
            changed = settings.without_axis(case, _function_without(case, changed, axis), axis)
        yield from fitted(case, changed)
        if from_end:
            yield from fitted(case, with_plain_indices(changed))


def _key_without(case: Case, key: tuple[Entry, ...], axis: int) -> tuple[Entry, ...]:
    pairs = zip(key, spans(case), strict=True)
    return tuple(entry for entry, span in pairs if entry == "..." or list(span) != [axis])


def _function_without(old: Case, new: Case, axis: int) -> Case:
    indexed, index = own_axis(old), new.key[0] if new.key else None
    if indexed is not None and old.axis is not None:
        if axis < indexed:
            indexed -= 1
        new = new.changed(axis=indexed if old.axis >= 0 else indexed - len(new.x.shape))
    if old.operation.index == "starts":
        return new.changed(key=old.key[:axis] + old.key[axis + 1 :])
    if old.operation.sizes == "reps" and (place := axis - len(old.x.shape) + len(old.sizes)) >= 0:
        return new.changed(sizes=old.sizes[:place] + old.sizes[place + 1 :])
    if (
        old.operation.index == "coordinates"
        and isinstance(index, Array)
        and index.shape[:1] > (axis,)
    ):
        new = new.changed(key=(op.resized(index, 0, index.shape[0] - 1, from_end=axis == 0),))
    return _repositioned(old, new)


def with_axis(case: Case, at_end: bool) -> Iterator[Case]:
    """The case on an x with one more axis, which it leaves whole or a mask also covers."""
    axis = len(case.x.shape) if at_end else 0
    changed = case.changed(x=op.with_axis(case.x, axis))
    index = case.key[0] if len(case.key) == 1 else None
    lanes = case.operation.index == "lanes" and case.axis is not None
    if isinstance(index, Array) and (lanes or (is_mask(index) and index.shape == case.x.shape)):
        wider = op.with_axis(index, min(axis, len(index.shape)))
        if case.operation.brackets:
            yield from fitted(case, changed.changed(key=(wider,)))
        else:
            changed = changed.changed(key=(wider,))
    if case.operation.brackets and not at_end:
        changed = changed.changed(key=(WHOLE, *case.key), tupled=False)
        if isinstance(case.value, ViewOf):
            changed = changed.changed(value=ViewOf((WHOLE, *case.value.key)))
    elif case.operation.sizes == "reps":
        changed = changed.changed(sizes=(*case.sizes, 1) if at_end else (1, *case.sizes))
    elif case.axis is not None and at_end == (case.axis < 0):
        changed = changed.changed(axis=case.axis + (-1 if at_end else 1))
    elif case.axis is None and case.sizes and "axis" in case.operation.options:
        # Its number is measured against all of x, which has grown.
        growth = changed.x.shape[axis]
        yield changed.changed(sizes=tuple(size * growth for size in case.sizes))
    if not (case.settings or case.operation.role != "indexes"):
        yield from fitted(case, changed)


def on_first_axis(case: Case) -> Iterator[Case]:
    """The same operation with x turned so that the indexed axis comes first."""
    if not (axis := indexed_axis(case)) or case.operation.index == "arrays":
        return
    changed = case.changed(x=op.swapped(case.x, 0, axis))
    if case.operation.brackets:
        changed = changed.changed(key=tuple(e for e in case.key if e not in (WHOLE, "...")))
    else:
        index = case.key[0] if case.key else None
        if case.operation.index == "lanes" and isinstance(index, Array) and len(index.shape) > axis:
            changed = changed.changed(key=(op.swapped(index, 0, axis),))
        changed = changed.changed(axis=0 if (case.axis or 0) >= 0 else -len(case.x.shape))
    yield from fitted(case, changed)
