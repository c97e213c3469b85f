"""What jax has beneath `jax.numpy`: dynamic slices, and Refs, which are written in place."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from indexspec.adapters.rows import (
    Bound,
    Integers,
    Parameter,
    Row,
    axis_of,
    on_axis,
    shape_of,
    window,
)
from indexspec.adapters.spelling import (
    Call,
    Spelling,
    fitting,
    has_axis,
    in_range,
    index_of,
    no_lists,
    same_dtype,
    value_shape,
)
from indexspec.model.case import Array, Case, Shape, Slice, basic_entry
from indexspec.model.code import do, let
from indexspec.model.contents import contents
from indexspec.model.dtypes import KINDS
from indexspec.model.errors import InputError
from indexspec.model.keys import WHOLE, entry_kind


def _window(case: Case) -> tuple[list[int], Shape, Shape] | None:
    """For integers and unit steps: where it starts, its lengths, and the shape that is selected."""
    shape, starts, lengths, selected = case.x.shape, [], [], []
    if len(case.key) > len(shape) or case.mode or not shape or not in_range(case):
        return None
    for entry, length in zip((*case.key, *[WHOLE] * len(shape)), shape, strict=False):
        match entry:
            case int():
                starts.append(entry)
                lengths.append(1)
            case Slice(int() | None, int() | None, None | int(1), None):
                run = range(length)[entry.python()]
                starts.append(run.start)
                lengths.append(len(run))
                selected.append(len(run))
            case _:
                return None
    return starts, tuple(lengths), tuple(selected)


def _slice(case: Case) -> Callable[[Call], Any]:
    starts, lengths, selected = _window(case) or ([], (), ())
    if case.writes:
        return lambda c: c.lib.lax.dynamic_update_slice(c.x, c.value.reshape(lengths), starts)
    return lambda c: c.lib.lax.dynamic_slice(c.x, starts, lengths).reshape(selected)


def _fills_window(case: Case) -> bool:
    if not (case.combine == "replace" and _own_array(case)):
        return False
    window = _window(case)
    return window is not None and value_shape(case) == window[2]


def _one_position(case: Case) -> bool:
    index = index_of(case)
    plain = KINDS[index.dtype] in "iu" and not index.shape and not case.mode
    return plain and has_axis(case) and in_range(case)


def _through_ref(call: Call) -> Any:
    ref = let("ref", call.lib.new_ref(call.x))
    if not call.case.writes:
        return ref[call.key]
    if call.case.combine == "accumulate":
        do(call.lib.ref.addupdate(ref, call.key, call.value))
    else:
        ref[call.key] = call.value
    return ref[...]


def _fits_ref(case: Case) -> bool:
    """A Ref takes no mask, no cast, no value to broadcast, and no promise about a stray index."""
    kinds = set(map(entry_kind, case.key))
    plain = not (case.mode or case.transforms) and no_lists(case)
    if not (plain and kinds.isdisjoint(("mask", "alias")) and in_range(case)):
        return False
    return not case.writes or (_own_array(case) and value_shape(case) == _selected(case))


def _selected(case: Case) -> Shape | None:
    with suppress(Exception):
        key = tuple(contents(e) if isinstance(e, Array) else basic_entry(e) for e in case.key)  # type: ignore[arg-type]
        return tuple(np.broadcast_to(False, case.x.shape)[key].shape)  # type: ignore[index]
    return None


def _own_array(case: Case) -> bool:
    return isinstance(case.value, Array) and case.value.place == "device" and same_dtype(case)


def _as_slices(bound: Bound, integers: Integers) -> Bound:
    """The key of a dynamic slice or update, whose start is documented to move until it fits."""
    given, shape = bound.arguments, shape_of(bound.x)
    if "update" in given:
        counts = shape_of(bound.value)
    elif "slice_sizes" in given:
        counts = integers(given["slice_sizes"])
    else:
        (count,) = integers([given.get("slice_size", 1)])
        counts = tuple(_along(bound, shape, count))
    if "start_indices" in given:
        starts = integers(given["start_indices"])
    else:
        (start,) = integers([given["index" if "index" in given else "start_index"]])
        starts = tuple(_along(bound, [0] * len(shape), start))
    if not len(starts) == len(counts) == len(shape):
        raise InputError(f"an array of shape {shape} needs {len(shape)} starts and lengths")
    key = [window(*each, clamps=True) for each in zip(starts, counts, shape, strict=True)]
    if not given.get("keepdims", True):
        key = _along(bound, key, key[bound.axis or 0].start)
    return replace(bound, key=tuple(key), axis=None)


def _along(bound: Bound, items: Sequence[Any], replacement: Any) -> list[Any]:
    """The items, with the one for the call's axis replaced."""
    axis = axis_of(bound)
    return [*items[:axis], replacement, *items[axis + 1 :]]


def _as_slice(bound: Bound, integers: Integers) -> Bound:
    given = bound.arguments
    return on_axis(bound, slice(given["start_index"], given["limit_index"], given["stride"]))


def _dynamic(name: str, spelling: Spelling, *parameters: Parameter) -> Row:
    return Row(
        spelling.op, name, (_X, *parameters), module="lax", written=spelling, adjust=_as_slices
    )


_X, _UPDATE = Parameter("operand", "x"), Parameter("update", "value")
_START, _STARTS = Parameter("start_index"), Parameter("start_indices")
_AXIS = Parameter("axis", "axis", 0)
_READ = fitting("getitem", "dynamic_slice", _slice, lambda case: bool(_window(case))).sampled(3)
_WRITE = fitting("setitem", "dynamic_update_slice", _slice, _fills_window)
_REF = Spelling("getitem", "ref", _through_ref, _fits_ref, combines=("replace", "accumulate"))
CALLS: tuple[Row | Spelling, ...] = (
    _dynamic("dynamic_slice", _READ, _STARTS, Parameter("slice_sizes")),
    _dynamic("dynamic_slice_in_dim", _READ, _START, Parameter("slice_size"), _AXIS),
    _dynamic(
        "dynamic_index_in_dim", _READ, Parameter("index"), _AXIS, Parameter("keepdims", None, True)
    ),
    _dynamic("dynamic_update_slice", _WRITE, _UPDATE, _STARTS),
    _dynamic("dynamic_update_slice_in_dim", _WRITE, _UPDATE, _START, Parameter("axis", "axis")),
    Row(
        "getitem",
        "slice_in_dim",
        (_X, _START, Parameter("limit_index"), Parameter("stride", None, 1), _AXIS),
        module="lax",
        adjust=_as_slice,
    ),
    Spelling(
        "take",
        "dynamic_index_in_dim",
        lambda c: c.lib.lax.dynamic_index_in_dim(c.x, c.index, c.case.axis, keepdims=False),
        _one_position,
    ),
    replace(_REF, needs=("new_ref",)).sampled(12),
    replace(_REF, op="setitem", needs=("new_ref",)).sampled(12),
)
