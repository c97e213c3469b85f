"""Rules that read a key otherwise."""

from collections.abc import Callable, Iterator
from math import prod
from typing import Any

import numpy as np
from msgspec.structs import replace

from indexspec.judging.named_rules.form import as_if
from indexspec.model.case import Array, Case, Entry, Slice, ViewOf, basic_key, one_call
from indexspec.model.contents import contents, held, python
from indexspec.model.dtypes import KINDS, negative_zero
from indexspec.model.keys import (
    WHOLE,
    indexed_length,
    indices,
    is_mask,
    operands,
    spans,
    with_operand,
)
from indexspec.model.layout import laid_out


def _outer(case: Case) -> Iterator[Case]:
    arrays = {s: a for s, a in indices(case).items() if a.shape and not is_mask(a)}
    if case.operation.brackets and len(arrays) > 1:
        after = sum(len(array.shape) for array in arrays.values())
        for slot, array in arrays.items():
            after -= len(array.shape)
            case = with_operand(
                case, slot, held(contents(array).reshape(array.shape + (1,) * after))
            )
        yield case


def _column_major(case: Case) -> Iterator[Case]:
    for slot, mask in indices(case).items():
        if (
            is_mask(mask)
            and len(mask.shape) > 1
            and (case.operation.brackets or len(case.key) == 1)
        ):
            columns = map(held, np.nonzero(contents(mask).T)[::-1])
            key = (*case.key[:slot], *columns, *case.key[slot + 1 :])
            yield case.changed(op="setitem" if case.writes else "getitem", key=key)
    if case.op in ("take", "repeat", "take_along_axis") and case.axis is None:
        yield case.changed(x=held(contents(case.x).T))


def _strides_ignored(case: Case) -> Iterator[Case]:
    for slot, array in operands(case).items():
        if array.layout != "contiguous" and laid_out(array).buffer.size >= array.size:
            stored = laid_out(array).buffer.reshape(-1)[: array.size].reshape(array.shape)
            yield with_operand(case, slot, held(stored))


def renumbering(change: Callable[[int, int], int]) -> Callable[[Case], Iterator[Case]]:
    """`change` takes each position, with the length of its axis."""

    def cases(case: Case) -> Iterator[Case]:
        key = list(case.key)
        for slot, entry in enumerate(key):
            if not (length := indexed_length(case, slot)):
                continue
            if isinstance(entry, int):
                key[slot] = change(entry, length)
            elif isinstance(entry, Array) and KINDS[entry.dtype] in "iu":
                lengths = np.full(entry.shape, length)
                if case.op in ("gather_nd", "scatter_nd") and entry.shape:
                    lengths.T[...] = np.resize(case.x.shape, entry.shape[0])
                given = zip(contents(entry).ravel().tolist(), lengths.ravel().tolist(), strict=True)
                numbers = [min(change(n, length), 2**63 - 1) for n, length in given]
                key[slot] = held(np.array(numbers, "int64").reshape(entry.shape))
        yield case.changed(key=tuple(key))

    return cases


def _masks_as_integers(case: Case) -> Iterator[Case]:
    for slot, mask in indices(case).items():
        if is_mask(mask) and case.operation.brackets and spans(case)[slot]:
            yield with_operand(case, slot, held(contents(mask).astype("int64")))


def _booleans_as_integers(case: Case) -> Iterator[Case]:
    def entry(given: Entry) -> Entry:
        single = isinstance(given, Array) and is_mask(given) and not given.shape
        return int(contents(given)) if single and isinstance(given, Array) else given

    if case.operation.brackets:
        yield case.changed(key=tuple(map(entry, case.key)))


def _without_new_axes(case: Case) -> Iterator[Case]:
    if None in case.key:
        yield case.changed(key=tuple(entry for entry in case.key if entry is not None))


def _take_by_mask(case: Case) -> Iterator[Case]:
    if case.op == "take" and is_mask(case.key[0]) and case.x.shape:
        before = (WHOLE,) * ((case.axis or 0) % len(case.x.shape))
        yield one_call("getitem", case.x, (*before, case.key[0]))


def _list_as_tuple(case: Case) -> Iterator[Case]:
    rows = case.key[0] if case.operation.brackets and len(case.key) == 1 else None
    if isinstance(rows, Array) and rows.place == "python" and len(rows.shape) > 1:
        yield case.changed(key=tuple(map(python, contents(rows))))


def _resliced(change: Callable[[Slice, int], Slice]) -> Callable[[Case], Iterator[Case]]:
    """`change` takes each slice with a step, and the length of its axis."""

    def cases(case: Case) -> Iterator[Case]:
        if (
            case.operation.brackets
            and (covered := spans(case))
            and covered[-1].stop <= len(case.x.shape)
        ):
            key = [
                change(e, case.x.shape[span.start]) if isinstance(e, Slice) and e.step else e
                for e, span in zip(case.key, covered, strict=True)
            ]
            yield case.changed(key=tuple(key))

    return cases


def _overflowing_length(given: Slice, length: int) -> Slice:
    """The length is (stop - start + step - 1) / step, in 64 bits."""
    if not all(isinstance(part, int | None) for part in (given.start, given.stop, given.step)):
        return given
    start, stop, step = given.python().indices(length)
    return Slice(0, 0) if step > 0 and stop - start + min(step, 2**63 - 1) > 2**63 else given


def _restarted(given: Slice, length: int) -> Slice:
    early = given.start is not None and given.start < -length and (given.step or 1) < 0
    return replace(given, start=-1) if early else given


def _mask_as_one_axis(case: Case, longer: int = 0) -> Iterator[Case]:
    """The basic entries apply first, with each mask passing over one axis, and then the arrays."""
    if not case.operation.brackets or any(isinstance(entry, ViewOf) for entry in case.key):
        return
    first: list[Any] = []
    then: list[Any] = []
    for entry, span in zip(case.key, spans(case), strict=True):
        if isinstance(entry, Array) and (entry.shape or is_mask(entry)):
            first.append(slice(None) if entry.shape else None)
            then.append(contents(entry).reshape(entry.shape or 1))
        elif isinstance(entry, Array | int):
            first.append(contents(entry).item() if isinstance(entry, Array) else entry)
        elif not isinstance(entry, ViewOf):
            entries = (
                [slice(None)] * (len(span) + longer) if entry == "..." else basic_key((entry,))
            )
            first += entries
            then += [slice(None)] * len(entries)
    while then and isinstance(then[-1], slice):
        then.pop()
    try:
        positions = np.arange(case.x.size).reshape(case.x.shape)[(*first, ...)][tuple(then)]
    except (IndexError, TypeError, ValueError):
        return
    yield case.changed(x=held(contents(case.x).reshape(-1)), key=(held(np.asarray(positions)),))


def _ellipsis_too_long(case: Case) -> Iterator[Case]:
    masks = (entry for entry in case.key if isinstance(entry, Array) and is_mask(entry))
    return _mask_as_one_axis(case, sum(len(mask.shape[1:]) for mask in masks))


def _tile_as_repeat(case: Case) -> Iterator[Case]:
    is_per_axis = case.op == "tile" and len(case.sizes) == len(case.x.shape)
    # NumPy's repeat ends the process on counts that overflow.
    if is_per_axis and min((0, *case.sizes)) == 0 and case.x.size * prod(case.sizes) < 2**63:
        values = contents(case.x)
        for axis, count in enumerate(case.sizes):
            values = values.repeat(count, axis)
        yield one_call("getitem", held(values), ("...",))


def _signed_zeros_count(case: Case) -> Iterator[Case]:
    if case.op == "nonzero" and KINDS[case.x.dtype] in "fc":
        values = contents(case.x)
        yield case.changed(x=held(np.asarray((values != 0) | negative_zero(values))))


RULES = {
    "outer": as_if("outer indexing, where each index array acts on its own axis", _outer),
    "column-major": as_if("column-major order", _column_major),
    "strides-ignored": as_if(
        "reading an operand's memory as if it were contiguous", _strides_ignored
    ),
    "indices-clipped": as_if(
        "clamping each index into range, negative ones to 0",
        renumbering(lambda n, length: min(max(n, 0), length - 1)),
    ),
    "negative-is-stray": as_if(
        "taking each negative index for one past the end",
        renumbering(lambda n, length: length if n < 0 else n),
    ),
    "indices-wrap": as_if(
        "wrapping each index around its axis", renumbering(lambda n, length: n % length)
    ),
    "mask-as-integers": as_if("reading the mask as the integers 0 and 1", _masks_as_integers),
    "bool-as-integer": as_if("reading True and False as 1 and 0", _booleans_as_integers),
    "newaxis-ignored": as_if("leaving each None out of the key", _without_new_axes),
    "take-by-mask": as_if("reading booleans as a mask", _take_by_mask),
    "mask-as-one-axis": as_if("counting a mask of several axes as one", _mask_as_one_axis),
    "ellipsis-too-long": as_if("giving an ellipsis a mask's further axes", _ellipsis_too_long),
    "list-as-tuple": as_if("reading a nested list as a tuple of indices", _list_as_tuple),
    "slice-length-overflows": as_if(
        "selecting nothing once a slice's length overflows 64 bits", _resliced(_overflowing_length)
    ),
    "early-start-wraps": as_if(
        "starting a backward slice at the end, if it starts before the axis", _resliced(_restarted)
    ),
    "negative-zero-is-nonzero": as_if("taking -0.0 for a true element", _signed_zeros_count),
    "tile-as-repeat": as_if("repeating each element instead of the whole", _tile_as_repeat),
}
