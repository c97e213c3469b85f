"""What several frameworks' rows for views, joins and slices ask of a case or of a call."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from indexspec.adapters.rows import Bound, Integers, axis_of, shape_of
from indexspec.adapters.spelling import Domain
from indexspec.model.case import Array, Case, Shape, Slice, ViewOf
from indexspec.model.contents import contents
from indexspec.model.errors import InputError
from indexspec.model.keys import is_number, own_axis, window_lengths, written_shape

Adjust = Callable[[Bound, Integers], Bound | None]


def every(*domains: Domain) -> Domain:
    return lambda case: all(domain(case) for domain in domains)


def on_device(case: Case) -> bool:
    """Whether each operand is the framework's own array, or a Python number as the value."""
    others = (*case.key, None if is_number(case.value) else case.value)
    return all(getattr(operand, "place", "device") == "device" for operand in others)


def axis_length(case: Case) -> int | None:
    axis = own_axis(case)
    return None if axis is None else case.x.shape[axis]


def of_rank(*ranks: int) -> Domain:
    return lambda case: len(case.x.shape) in ranks


def is_on_axis(axis: int, least_rank: int) -> Domain:
    return lambda case: own_axis(case) == axis and len(case.x.shape) >= least_rank


def part_entry(case: Case) -> int | Slice | None:
    """What stands between brackets for a `select` or a `narrow` that lies within its axis."""
    settings, length = case.settings, axis_length(case)
    if length is None:
        return None
    if "index" in settings:
        return int(settings["index"]) if -length <= settings["index"] < length else None
    start = settings["start"] + length if settings["start"] < 0 else settings["start"]
    stop = start + settings["length"]
    return Slice(start, stop) if 0 <= start <= stop <= length else None


def is_within(case: Case) -> bool:
    return part_entry(case) is not None


def splits_whole(case: Case) -> bool:
    """Cuts can say only lengths that make up the axis."""
    lengths = case.settings["lengths"]
    return min(lengths, default=-1) >= 0 and sum(lengths) == axis_length(case)


def cuts(case: Case) -> list[int]:
    return list(accumulate(case.settings["lengths"][:-1]))


def in_parts(lengths_of: Callable[[Any, int, Integers], Sequence[int]], argument: str) -> Adjust:
    """For a function that splits: `lengths_of` takes that argument, and the axis's length."""

    def adjust(bound: Bound, integers: Integers) -> Bound:
        length = shape_of(bound.x)[axis_of(bound)]
        lengths = tuple(lengths_of(bound.arguments[argument], length, integers))
        return replace(bound, settings={"lengths": lengths}, parts=len(lengths))

    return adjust


def each_position(bound: Bound, _: Integers) -> Bound:
    return replace(bound, parts=shape_of(bound.x)[axis_of(bound)])


def is_several(given: Any) -> bool:
    return isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0


def part_count(count: int) -> int:
    if not 0 < count <= 256:
        raise InputError("an array is split into from 1 to 256 parts here")
    return count


def by_sections(given: Any, length: int, integers: Integers) -> Sequence[int]:
    """A number of parts that differ by at most one in length, or else the cuts between them."""
    if not is_several(given):
        size, longer = divmod(length, count := part_count(integers([given])[0]))
        return [size + (part < longer) for part in range(count)]
    edges = [0, *(slice(cut).indices(length)[1] for cut in integers(given)), length]
    if edges != sorted(edges):
        raise InputError("only cuts in ascending order are read")
    return [stop - start for start, stop in pairwise(edges)]


def by_equal_sections(given: Any, length: int, integers: Integers) -> Sequence[int]:
    lengths = by_sections(given, length, integers)
    if not is_several(given) and len(set(lengths)) > 1:
        raise InputError(f"an axis of length {length} has no {len(lengths)} equal parts")
    return lengths


def whole_number(given: Any, integers: Integers) -> int:
    return integers([int(given) if isinstance(given, float) and given.is_integer() else given])[0]


def pad_pairs(case: Case) -> list[tuple[int, int]]:
    return list(zip(case.settings["before"], case.settings["after"], strict=True))


def fills_selection(case: Case, shape: Shape | None) -> bool:
    """Whether the value is an array of the target's dtype, in this shape."""
    value = case.value
    is_own = isinstance(value, Array) and (value.place, value.dtype) == ("device", case.x.dtype)
    return (is_own or isinstance(value, ViewOf)) and written_shape(case) == shape


def diagonal_shape(case: Case) -> Shape | None:
    try:
        return tuple(np.broadcast_to(False, case.x.shape).diagonal(**case.settings).shape)
    except (ValueError, OverflowError):
        return None


def start_values(case: Case) -> list[int] | None:
    """Of a slice at run time, if each is one integer and there is one for each axis."""
    starts = [contents(s) if isinstance(s, Array) else np.asarray(s) for s in case.key]
    if len(starts) != len(case.x.shape) or any(s.ndim or s.dtype.kind not in "iu" for s in starts):
        return None
    return list(map(int, starts))


def window_shape(case: Case) -> Shape:
    settings = case.settings
    return tuple(settings["lengths"]) if "lengths" in settings else window_lengths(case)


def is_python(start: object) -> bool:
    return isinstance(start, int) or is_number(start)


def moving_axis(case: Case) -> int | None:
    """The one axis of a slice at run time that is not taken whole from a Python 0."""
    lengths, starts = window_shape(case), start_values(case)
    if starts is None or len(lengths) != len(starts):
        return None
    moving = [
        axis
        for axis, length in enumerate(case.x.shape)
        if starts[axis] or lengths[axis] != length or not is_python(case.key[axis])
    ]
    return moving[0] if len(moving) == 1 else None


def along_one_axis(bound: Bound, start: Any, length: int | None) -> Bound:
    """A slice at run time that moves on the call's axis alone. A write takes no length."""
    shape, axis = shape_of(bound.x), axis_of(bound)
    key = tuple(start if other == axis else 0 for other in range(len(shape)))
    lengths = {} if length is None else {"lengths": (*shape[:axis], length, *shape[axis + 1 :])}
    return replace(bound, key=key, axis=None, settings=lengths)
