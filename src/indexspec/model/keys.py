"""A key against a shape: which axes each entry covers, and the key that a function equals."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace

from indexspec.model.case import Array, Case, Entry, Slice, ViewOf, basic_key
from indexspec.model.contents import contents, written_out
from indexspec.model.operations import KEYED, OPERATIONS

WHOLE = Slice()
ENTRY_KINDS = ("int", "slice", "ellipsis", "newaxis", "array", "mask", "alias")
# Where an operand sits: its position in the key, or one of these.
Slot = int
X: Slot = -1
VALUE: Slot = -2
# A larger operand is never written out, and stays a recipe.
SMALL = 1024


def operands(case: Case) -> dict[Slot, Array]:
    slots = {X: case.x, **dict(enumerate(case.key)), VALUE: case.value}
    return {slot: array for slot, array in slots.items() if isinstance(array, Array)}


def indices(case: Case) -> dict[Slot, Array]:
    if case.operation.index == "arrays":
        return {}
    return {slot: entry for slot, entry in enumerate(case.key) if isinstance(entry, Array)}


def with_operand(case: Case, slot: Slot, array: Array) -> Case:
    if slot in (X, VALUE):
        return case.changed(x=array) if slot == X else case.changed(value=array)
    return case.changed(key=(*case.key[:slot], array, *case.key[slot + 1 :]))


def entry_kind(entry: Entry) -> str:
    match entry:
        case Array():
            return "mask" if entry.dtype == "bool" else "array"
        case Slice():
            return "slice"
        case ViewOf():
            return "alias"
        case int():
            return "int"
    return "newaxis" if entry is None else "ellipsis"


def is_number(operand: object) -> bool:
    return isinstance(operand, Array) and operand.place == "python" and not operand.shape


def is_mask(entry: Entry) -> bool:
    return isinstance(entry, Array) and entry.dtype == "bool"


def width(entry: Entry) -> int:
    """How many axes it covers. An ellipsis has only those that the others leave."""
    if isinstance(entry, Array):
        return len(entry.shape) if is_mask(entry) else 1
    return int(entry not in (None, "..."))


def spans(case: Case) -> list[range]:
    """The axes of x that each entry between the brackets covers."""
    spare = max(len(case.x.shape) - sum(map(width, case.key)), 0)
    covered, axis = [], 0
    for entry in case.key:
        covered.append(range(axis, axis + (spare if entry == "..." else width(entry))))
        axis = covered[-1].stop
    return covered


def own_axis(case: Case) -> int | None:
    """A function's axis, counted from the start. None if it has none, or one that x lacks."""
    rank = len(case.x.shape)
    return case.axis % rank if case.axis is not None and -rank <= case.axis < rank else None


def indexed_axis(case: Case) -> int | None:
    """The one axis that the case indexes, if there is just one."""
    if not case.operation.brackets:
        return own_axis(case)
    pairs = zip(case.key, spans(case), strict=True)
    axes = [axis for entry, span in pairs if entry not in (WHOLE, "...") for axis in span]
    return axes[0] if len(axes) == 1 and axes[0] < len(case.x.shape) else None


def indexed_length(case: Case, slot: Slot) -> int | None:
    """The length of the axis that the operand or entry holds positions on, if it does."""
    shape, axis = case.x.shape, own_axis(case)
    if slot == X:
        return case.sizes[0] if case.operation.labels else None
    if slot == VALUE or is_mask(index := case.key[slot]):
        return None
    match case.operation.index:
        case "key":
            span = spans(case)[slot]
            return shape[span.start] if span and span.start < len(shape) else None
        case "coordinates":
            count = index.shape[0] if isinstance(index, Array) and index.shape else 1
            return min(shape[:count], default=None)
        case "rows":
            return shape[0] if shape else None
        case "positions" | "lanes" | "mask" | "dropped":
            return case.x.size if axis is None else shape[axis]
        case "starts":
            return shape[slot] if slot < len(shape) else None
        case "counts" | "kept" | "vectors" | "arrays" | None:
            return None


def partners(case: Case, axis: int) -> Iterator[tuple[Slot, int]]:
    """The axes of other operands that line up with this axis of x. A write's value has none."""
    for slot, array in operands(case).items():
        if slot == X or (slot == VALUE and case.writes):
            continue
        if 0 <= (other_axis := _partner(case, slot, array, axis)) < len(array.shape):
            yield slot, other_axis


def _partner(case: Case, slot: Slot, index: Array, axis: int) -> int:
    match case.operation.index:
        case "key":
            return axis - spans(case)[slot].start if is_mask(index) else -1
        case "mask" | "arrays" | None:
            return axis - len(case.x.shape) + len(index.shape)
        case "lanes":
            return axis if case.axis is not None and axis != own_axis(case) else -1
        case "counts" | "kept":
            return 0 if axis == own_axis(case) or len(case.x.shape) == 1 else -1
        case "positions" | "coordinates" | "rows" | "dropped" | "starts" | "vectors":
            return -1


def as_read(case: Case) -> Case:
    """The read that selects what a write does."""
    if (read := case.operation.read) is None:
        return case
    mode = None if case.mode == "drop" else case.mode
    settings = OPERATIONS[read].settings(**case.settings, lengths=window_lengths(case))
    return case.changed(
        op=read, value=None, combine="replace", include_self=True, mode=mode, settings=settings
    )


def written_shape(case: Case) -> tuple[int, ...]:
    """The shape of the value. A view whose key does not fit x has none, and counts as 0-d."""
    if not isinstance(view := case.value, ViewOf):
        return view.shape if view else ()
    whole: Any = np.broadcast_to(0, case.x.shape)
    try:
        viewed = whole[basic_key(view.key)]
        return tuple(viewed.transpose(view.axes).shape if view.axes else viewed.shape)
    except (IndexError, TypeError, ValueError):
        return ()


def window_lengths(case: Case) -> tuple[int, ...]:
    """Of the windows that a write's value fills, on each axis of x."""
    shape, settings = written_shape(case), case.settings
    if "window_axes" not in settings:
        return shape
    lengths = iter([shape[axis] for axis in settings["window_axes"] if 0 <= axis < len(shape)])
    absent = (*settings["collapsed"], *settings["batch_axes"])
    return tuple(1 if axis in absent else next(lengths, 1) for axis in range(len(case.x.shape)))


def underived(case: Case) -> Case:
    return replace(case, transforms=tuple(case.vmaps))


def calls_in(case: Case) -> list[Case]:
    """The calls that the case makes: itself, and for `x[key] += value` also the read."""
    return [case, as_read(case)] if case.combine == "augment" else [case]


def with_key(case: Case, key: tuple[Entry, ...]) -> Case:
    """The same read or write, of what this key selects."""
    op = KEYED[case.operation.indexer][case.writes]
    mode = case.mode if case.mode in ("clamp", "fill", "drop") else None
    return case.changed(op=op, key=key, axis=None, mode=mode)


def equal_key(case: Case) -> tuple[Entry, ...] | None:
    """What selects the same as a function does, between square brackets."""
    index, axis = case.key[0] if case.key else None, own_axis(case)
    match case.operation.index, index:
        case "positions", _ if axis is not None:
            return (*[WHOLE] * axis, index)
        case "lanes", Array() if axis is not None:
            lanes = np.ix_(*(np.arange(min(n, SMALL)) for n in case.x.shape))
            return tuple(index if a == axis else written_out(lane) for a, lane in enumerate(lanes))
        case "coordinates", Array(shape=(_, *_)) as rows if rows.size <= SMALL:
            return tuple(written_out(np.asarray(row)) for row in contents(rows))
        case "mask", Array(shape=case.x.shape) if case.operation.role == "indexes":
            return (index,)
    return None
