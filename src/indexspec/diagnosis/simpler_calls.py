"""The ways to make one call simpler, and how simple a call is. `simpler` applies them."""

from collections.abc import Callable, Iterator
from math import prod

import numpy as np
from msgspec.structs import replace

from indexspec.diagnosis import geometry, settings, simpler_values
from indexspec.diagnosis import operands as op
from indexspec.diagnosis.geometry import fitted, in_brackets
from indexspec.model.batches import whole
from indexspec.model.case import (
    Array,
    Case,
    Count,
    Entry,
    Nans,
    Slice,
    ViewOf,
)
from indexspec.model.contents import contents, written_out
from indexspec.model.dtypes import KINDS, DType
from indexspec.model.keys import (
    SMALL,
    VALUE,
    WHOLE,
    Slot,
    X,
    as_read,
    indexed_axis,
    indexed_length,
    indices,
    is_mask,
    operands,
    own_axis,
    spans,
    underived,
    with_operand,
)

# Nearly every backend has these.
PLAIN_DTYPES: tuple[DType, ...] = ("float32", "int32")
_PLAIN_INDEX_DTYPES: tuple[DType, ...] = ("int64", "int32", "float32")


def complexity(case: Case) -> tuple[float, ...]:
    arrays = operands(case)
    options = [
        case.mode,
        case.tupled,
        not case.include_self,
        case.combine != "replace",
        *case.scalars,
    ]
    options += [case.combine not in ("replace", "accumulate", "augment")]
    return (
        (0 if case.operation.brackets else 2) + (1 if case.writes else 0),
        sum(map(bool, options)),
        len(case.x.shape) or 1.5,
        sum(map(_entry_weight, case.key)) if case.key else 5,
        99 if isinstance(case.value, ViewOf) else len(case.value.shape) if case.value else 0,
        len(case.sizes) or 1.5,
        sum(_oddness(case, slot, array) for slot, array in arrays.items()),
        sum(prod(max(n, 2) for n in array.shape) for array in arrays.values()),
        sum(max(2 - n, 0) for array in arrays.values() for n in array.shape),
        (indexed_axis(case) or 0) + (9 if (case.axis or 0) < 0 else 0),
        sum(_contents_weight(case, slot) for slot in arrays),
        sum(_magnitude(n - 2) for n in case.sizes) + sum(map(_numbers_weight, case.key)),
        settings.weight(case.flat.settings),
        simpler_values.weight(case),
    )


def _entry_weight(entry: Entry) -> int:
    match entry:
        case Array(shape=shape):
            return 30 + 30 * len(shape) if is_mask(entry) else 20 + len(shape)
        case Slice(start, stop, step, dtype):
            given = sum(part is not None for part in (start, stop, step, dtype))
            return 1 if entry == WHOLE else 13 + given
        case ViewOf():
            return 999 + len(entry.key)
    return 12 if isinstance(entry, int) else 10


def _oddness(case: Case, slot: Slot, array: Array) -> int:
    odd = sum([array.layout != "contiguous", array.container != "list", array.place != "device"])
    if slot == VALUE:
        if array.place == "python" and not array.shape:
            return KINDS[array.dtype] != KINDS[op.scalar(case.x.dtype).dtype]
        return odd + (2 if array.dtype == case.x.dtype else 6)
    is_index = slot in indices(case) or case.operation.labels
    plain = _PLAIN_INDEX_DTYPES if is_index else PLAIN_DTYPES
    unusual = plain.index(array.dtype) if array.dtype in plain else len(plain)
    return odd + unusual


def _contents_weight(case: Case, slot: Slot) -> float:
    array = operands(case)[slot]
    if array.values == Nans():
        return 0.5
    if slot == VALUE:
        plain = op.plain_value(case, array.shape)
        return array.values not in (plain.values, op.scalar(case.x.dtype).values)
    if slot != X and slot not in indices(case):
        return array.values != op.plain_value(case, array.shape).values
    if slot == X and not case.operation.labels:
        return array.values != ((False,) if array.dtype == "bool" else Count())
    if geometry.with_plain_indices(case, [slot]) == case and case.operation.index != "counts":
        return 0
    if array.size > SMALL or KINDS[array.dtype] not in "iu":
        return 2**80
    numbers = contents(whole(array, case)).reshape(-1).tolist()
    return int(1 + sum(map(_magnitude, numbers)) + 2**20 * (len(numbers) - len(set(numbers))))


def _numbers_weight(entry: Entry) -> float:
    parts = (entry.start, entry.stop, entry.step) if isinstance(entry, Slice) else (entry,)
    return sum(_magnitude(part) for part in parts if isinstance(part, int | float))


def _magnitude(number: float) -> float:
    return 2**33 - number if number < 0 else number


def _operation(case: Case) -> Iterator[Case]:
    yield case.changed(tupled=False)
    for scalar in case.flat.scalars:
        yield case.changed(scalars=tuple(other for other in case.flat.scalars if other != scalar))
    yield case.changed(mode=None, spelling=None)
    yield case.changed(include_self=True)
    yield case.changed(combine="replace", include_self=True, spelling=None)
    yield case.changed(combine="accumulate", spelling=None)
    if case.writes:
        yield replace(underived(as_read(case)), spelling=None)
    yield from in_brackets(case)


def _traits(case: Case) -> Iterator[Case]:
    yield case.map_arrays(op.ordinary)
    yield geometry.with_bounds(case, None)
    for slot, array in operands(case).items():
        yield with_operand(case, slot, replace(array, layout="contiguous"))
        yield with_operand(case, slot, op.ordinary(array))
        yield with_operand(case, slot, replace(array, container="list"))
        if (slot in indices(case) and not is_mask(array)) or (slot == X and case.operation.labels):
            for dtype in _PLAIN_INDEX_DTYPES:
                if array.place != "python" and (dtype != "float32" or KINDS[array.dtype] == "f"):
                    yield with_operand(case, slot, replace(array, dtype=dtype))
    for dtype in PLAIN_DTYPES:
        yield from op.retyped(case, dtype)


def _value(case: Case) -> Iterator[Case]:
    value = case.value
    if value is None:
        return
    yield case.changed(value=op.scalar(case.x.dtype))
    if case.x.dtype == "bool":
        yield case.changed(x=replace(case.x, values=(False,)), value=op.scalar("bool"))
    yield case.changed(value=op.plain_value(case, ()))
    if isinstance(value, ViewOf):
        if (shape := geometry.selection_shape(case)) is not None:
            yield case.changed(value=op.plain_value(case, shape))
        return
    plain = op.plain_value(case, value.shape)
    yield case.changed(value=plain)
    yield case.changed(value=replace(value, dtype=plain.dtype, values=plain.values))
    for axis in range(len(value.shape)):
        yield case.changed(value=op.without_axis(value, axis))


def _rank(case: Case) -> Iterator[Case]:
    if not case.x.shape:
        yield from geometry.with_axis(case, at_end=True)
    for axis in reversed(range(len(case.x.shape))):
        yield from geometry.without_axis(case, axis)
    if (axis_from_start := own_axis(case)) is not None:
        yield case.changed(axis=axis_from_start)
    yield from geometry.on_first_axis(case)


def _key(case: Case) -> Iterator[Case]:
    if case.operation.brackets and not case.key:
        yield case.changed(key=(WHOLE,))
    for slot in range(len(case.key)):
        for entries in _entries_for(case, slot):
            if case.operation.index in ("key", "arrays") or (
                len(entries) == 1 and isinstance(entries[0], int | Array)
            ):
                key = (*case.key[:slot], *entries, *case.key[slot + 1 :])
                yield from fitted(case, case.changed(key=key))


def _entries_for(case: Case, slot: int) -> Iterator[tuple[Entry, ...]]:
    """What might stand in the place of one entry."""
    entry, length = case.key[slot], indexed_length(case, slot) or 0
    if case.operation.index == "arrays":
        yield ()
        return
    if case.operation.brackets:
        yield (WHOLE,) * len(spans(case)[slot])
        yield ()
    match entry:
        case Slice() if entry != WHOLE:
            yield from ((simpler,) for simpler in _slices(entry, length))
        case int():
            yield from ((n,) for n in (0, 1, *_positions(entry, length)))
        case ViewOf():
            yield (op.plain_index(Array("int64", (2,)), length),)
            yield (ViewOf(),)
        case Array():
            yield from _for_array(entry, length, case.operation.brackets)


def _positions(position: int, length: int) -> tuple[int, ...]:
    near = length if position >= length else -length - 1 if position < -length else -1
    return position % max(length, 1), near, *_lesser(position)


def _lesser(number: int) -> list[int]:
    """Smaller numbers of the same sign: the edges of the integer types, and then a half."""
    edges = [2**bits + step for bits in (7, 8, 15, 16, 31, 32, 63, 64) for step in (-1, 0, 1)]
    sizes = [*(edge for edge in edges if edge < abs(number)), abs(number) // 2]
    return [size if number > 0 else -size for size in sizes]


def _slices(entry: Slice, length: int) -> Iterator[Slice]:
    yield Slice(step=entry.step)
    yield Slice(1)
    yield replace(entry, step=None)
    for field in ("start", "stop", "step"):
        given = getattr(entry, field)
        if isinstance(given, int):
            steps = (2, -1, -2, 3, abs(given), *_lesser(given))
            for number in (None, *(steps if field == "step" else (1, *_positions(given, length)))):
                yield replace(entry, **{field: number})


def _for_array(array: Array, length: int, in_key: bool) -> Iterator[tuple[Entry, ...]]:
    if is_mask(array):
        if in_key and array.shape and array.size <= SMALL:
            yield tuple(map(written_out, np.nonzero(contents(array))))
        return
    if in_key and KINDS[array.dtype] in "iu" and 0 < array.size <= SMALL:
        numbers = contents(array).reshape(-1).tolist()
        yield from ((number,) for number in dict.fromkeys([min(numbers), max(numbers)]))
    if not array.shape:
        yield (op.with_axis(array, 0),)
    for axis in range(len(array.shape) if len(array.shape) > 1 else 0):
        yield (op.without_axis(array, axis),)
        yield (op.without_axis(array, axis, from_end=True),)
    if len(array.shape) > 1:
        yield (op.reshaped(array, (array.size,)),)


def _all_flat(case: Case) -> Iterator[Case]:
    """The case with every index array a vector: those that broadcast lose rank only together."""
    changed = case
    for slot, array in indices(case).items():
        if not is_mask(array) and case.operation.brackets:
            changed = with_operand(changed, slot, op.reshaped(array, (2,)))
    yield from fitted(case, geometry.with_plain_indices(changed))
    yield from fitted(case, changed)


def shorter(length: int) -> Iterator[int]:
    """Lengths to try: powers of two and one more, where kernels switch, and then a bisection."""
    marks = [n for k in range(1, length.bit_length()) for n in (2**k, 2**k + 1) if n < length]
    yield from marks if length > 2 else (2, 1)
    gap = length - max(marks, default=length)
    while gap := gap // 2:
        yield length - gap


def _lengths(case: Case) -> Iterator[Case]:
    dimensions = geometry.dimensions(case)
    wanted = {d: list(shorter(geometry.length_of(case, d))) for d in dimensions}
    for step in range(max(map(len, wanted.values()), default=0)):
        for dimension, lengths in wanted.items():
            if step < len(lengths) and geometry.length_of(case, dimension) != 2:
                yield from geometry.with_length(case, dimension, lengths[step])


def _sizes(case: Case) -> Iterator[Case]:
    for place, size in enumerate(case.sizes):
        before, after = case.sizes[:place], case.sizes[place + 1 :]
        if not case.operation.has_one_size:
            yield case.changed(sizes=before + after)
        for smaller in shorter(size) if size >= 0 else (2, 1, -1, *_lesser(size)):
            changed = case.changed(sizes=(*before, smaller, *after))
            yield geometry.with_plain_indices(changed)
            yield changed


def _contents(case: Case) -> Iterator[Case]:
    if not case.operation.labels:
        plain = (False,) if case.x.dtype == "bool" else Count()
        yield case.changed(x=replace(case.x, values=plain))
    for slot, array in operands(case).items():
        if slot >= 0 and slot not in indices(case):
            plain_values = op.plain_value(case, array.shape).values
            yield with_operand(case, slot, replace(array, values=plain_values))
        if isinstance(array.values, Nans):
            yield with_operand(case, slot, replace(array, values=Nans()))
        yield from fitted(case, geometry.with_plain_indices(case, [slot]))
        if case.operation.index == "counts" and slot >= 0:
            yield with_operand(case, slot, op.renumbered(array, lambda n: min(n, 2)))
        if length := indexed_length(case, slot):
            for change in _renumberings(length):
                yield with_operand(case, slot, op.renumbered(array, change))
            yield from (with_operand(case, slot, a) for a in _one_kept(array, length))


def _one_kept(array: Array, length: int) -> Iterator[Array]:
    """Plain positions, but for the least or the greatest of the array's own."""
    if KINDS[array.dtype] in "iu" and 1 < array.size <= SMALL:
        for kept in (np.min(op.members(array)), np.max(op.members(array))):
            each = [np.array(member) for member in op.members(op.plain_index(array, length))]
            each[0].flat[0] = kept
            yield op.holding(array, each)


def _renumberings(length: int) -> Iterator[Callable[[int], int]]:
    yield lambda n: n % length
    yield lambda n: n % length if -length <= n else n
    yield lambda n: n if -length <= n < length else length
    yield lambda n: n if -length <= n < length else -length - 1
    yield lambda n: -1 if n < 0 else n


PASSES: tuple[Callable[[Case], Iterator[Case]], ...] = (
    _operation,
    _value,
    _rank,
    _lengths,
    _traits,
    _key,
    _all_flat,
    _sizes,
    settings.simpler,
    _contents,
    simpler_values.plainer_numbers,
)
