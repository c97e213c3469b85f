"""What jax has beneath `jax.numpy`: dynamic slices, and Refs, which are written in place."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from indexspec.adapters import shapes
from indexspec.adapters.rows import (
    Bound,
    Integers,
    Parameter,
    Row,
    on_axis,
    option,
    setting,
)
from indexspec.adapters.spelling import (
    Call,
    Domain,
    Spelling,
    fitting,
    has_axis,
    in_range,
    index_of,
    no_lists,
    same_dtype,
    value_shape,
)
from indexspec.model.case import Array, Case, Shape, Slice, ViewOf, basic_entry
from indexspec.model.code import do, let
from indexspec.model.contents import contents
from indexspec.model.dtypes import KINDS, NUMPY
from indexspec.model.errors import InputError
from indexspec.model.keys import WHOLE, entry_kind, own_axis
from indexspec.model.operations import OPERATIONS, Combine, Op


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
    if KINDS[index.dtype] not in "iu" or index.shape or not has_axis(case):
        return False
    if case.mode:  # it always clamps, which is how a program's own call of it is read
        return (case.mode, case.spelling) == ("clamp", "dynamic_index_in_dim")
    return in_range(case)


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


def _in_dim(bound: Bound, integers: Integers) -> Bound:
    given = bound.arguments
    length = None if "update" in given else integers([given.get("slice_size", 1)])[0]
    start = given["index" if "index" in given else "start_index"]
    return shapes.along_one_axis(bound, start, length)


def _as_position(bound: Bound, integers: Integers) -> Bound:
    """A start is documented to count from the end, and then to move until it fits."""
    if bound.arguments["keepdims"]:
        return _in_dim(replace(bound, op="dynamic_slice"), integers)
    return replace(bound, key=(bound.arguments["index"],), mode="clamp")


def _along_axis(op: Op, name: str, arguments: Callable[[Call, int], tuple[Any, ...]]) -> Spelling:
    """`arguments` gives those between x and the axis."""

    def call(c: Call) -> Any:
        axis = shapes.moving_axis(c.case) or 0
        return getattr(c.lib.lax, name)(c.x, *arguments(c, axis), axis)

    def takes(case: Case) -> bool:
        axis = shapes.moving_axis(case)
        is_long = axis is not None and "index" in name and shapes.window_shape(case)[axis] != 1
        return axis is not None and not is_long and _takes_starts(case)

    return Spelling(op, name, call, takes)


def _updating(name: str) -> Spelling:
    return _along_axis("dynamic_update_slice", name, lambda c, axis: (c.value, c.entries[axis]))


def _keeps_width(case: Case) -> bool:
    dtypes = case.x.dtype, case.settings["dtype"]
    return len({NUMPY[d].itemsize for d in dtypes}) == 1 and all(KINDS[d] != "c" for d in dtypes)


def _of_one_shape(case: Case) -> bool:
    return _own_array(case) and len({array.shape for _, array in case.arrays()}) == 1


def _takes_starts(case: Case) -> bool:
    is_array = isinstance(case.value, ViewOf) or _own_array(case)
    return no_lists(case) and (not case.writes or is_array)


def _dimension_numbers(call: Call, kind: str) -> Any:
    _, *numbers = {"lengths": (), **call.case.settings}.values()
    return getattr(call.lib.lax, kind)(*(numbers if any(numbers[3:]) else numbers[:3]))


def _mode(case: Case) -> dict[str, str]:
    return {"mode": "clip" if case.mode == "clamp" else case.mode} if case.mode else {}


def _gather(call: Call) -> Any:
    numbers, lengths = _dimension_numbers(call, "GatherDimensionNumbers"), call.case.settings
    return call.lib.lax.gather(call.x, call.index, numbers, lengths["lengths"], **_mode(call.case))


def _general(case: Case) -> bool:
    has_mode = case.mode in (None, "clamp", "drop" if case.writes else "fill")
    return has_mode and shapes.on_device(case) and (not case.writes or _own_array(case))


def _scatter(combine: Combine, name: str) -> Row:
    def call(c: Call) -> Any:
        numbers = _dimension_numbers(c, "ScatterDimensionNumbers")
        return getattr(c.lib.lax, name)(c.x, c.index, c.value, numbers, **_mode(c.case))

    def takes(case: Case) -> bool:
        # A product's derivative is documented for unique indices alone.
        return _general(case) and not (case.grad and combine == "multiply")

    written = Spelling("scatter_windows", name, call, takes, combines=(combine,))
    indices, updates = Parameter("scatter_indices", "index"), Parameter("updates", "value")
    parameters = (indices, updates, _NUMBERS, _modes("drop"), *PROMISES)
    return _row(written, *parameters, combine=combine, watched=False, adjust=_with_numbers)


def _modes(stray: str) -> Parameter:
    words = {None: None, "promise_in_bounds": None, "clip": "clamp", "fill": stray, "drop": stray}
    return option("mode", "mode", words=words)


def _with_numbers(bound: Bound, integers: Integers) -> Bound:
    if not isinstance(numbers := bound.arguments["dimension_numbers"], tuple):
        raise InputError("give dimension_numbers as lax.GatherDimensionNumbers(...) or the like")
    names = [parameter.name for parameter in OPERATIONS["scatter_windows"].parameters]
    bound.settings |= dict(zip(names, map(integers, numbers), strict=False))
    return bound


def _static_part(case: Case) -> Callable[[Call], Any]:
    entry, axis = shapes.part_entry(case), own_axis(case) or 0
    if isinstance(entry, Slice):
        return lambda c: c.lib.lax.slice_in_dim(c.x, entry.start, entry.stop, axis=axis)
    return lambda c: c.lib.lax.index_in_dim(c.x, case.settings["index"], axis, keepdims=False)


def _static_slice(case: Case) -> Callable[[Call], Any]:
    starts, lengths, selected = _window(case) or ([], (), ())
    starts = [
        n + start if start < 0 else start for start, n in zip(starts, case.x.shape, strict=False)
    ]
    limits = [start + length for start, length in zip(starts, lengths, strict=True)]
    return lambda c: c.lib.lax.slice(c.x, starts, limits).reshape(selected)


def _split(call: Call) -> Any:
    lengths, part = call.case.settings.values()
    return call.lib.lax.split(call.x, lengths, call.case.axis)[part]


def _pad(call: Call) -> Any:
    fill = call.lib.numpy.array(call.case.settings["fill"], call.x.dtype)
    return call.lib.lax.pad(call.x, fill, [(*pair, 0) for pair in shapes.pad_pairs(call.case)])


def _topk(op: Op, place: int) -> Spelling:
    return Spelling(
        op,
        "top_k",
        lambda c: c.lib.lax.top_k(c.x, c.case.settings["k"])[place],
        lambda case: own_axis(case) == len(case.x.shape) - 1,
    )


def _as_slice(bound: Bound, integers: Integers) -> Bound:
    given = bound.arguments
    return on_axis(bound, slice(given["start_index"], given["limit_index"], given["stride"]))


def _row(spelling: Spelling, *parameters: Parameter, **more: Any) -> Row:
    return Row(
        spelling.op, spelling.name, (_X, *parameters), module="lax", written=spelling, **more
    )


def _lax(op: Op, name: str, call: Callable[[Any, Call], Any], domain: Domain) -> Spelling:
    """`call` takes the function of that name first."""
    return Spelling(
        op, name, lambda c: call(getattr(c.lib.lax, name), c), domain, needs=(f"lax.{name}",)
    )


PROMISES = (option("unique_indices", "other", False), option("indices_are_sorted", "other", False))
_NUMBERS = Parameter("dimension_numbers")
_X, _UPDATE = Parameter("operand", "x"), Parameter("update", "value")
_START, _STARTS = Parameter("start_index"), Parameter("start_indices", "starts")
_AXIS = Parameter("axis", "axis", 0)
_READ = fitting("getitem", "dynamic_slice", _slice, lambda case: bool(_window(case))).sampled(3)
_WRITE = fitting("setitem", "dynamic_update_slice", _slice, _fills_window)
_REF = Spelling("getitem", "ref", _through_ref, _fits_ref, combines=("replace", "accumulate"))
_INDEXED = (Parameter("index"), _AXIS, Parameter("keepdims", None, True))
_SCATTERS: dict[Combine, str] = {"replace": "scatter", "accumulate": "scatter_add"}
_SCATTERS |= {"multiply": "scatter_mul", "min": "scatter_min", "max": "scatter_max"}

CALLS: tuple[Row | Spelling, ...] = (
    _READ,
    _WRITE,
    fitting("getitem", "slice", _static_slice, lambda case: bool(_window(case))).sampled(6),
    fitting("select", "index_in_dim", _static_part, has_axis),
    fitting("narrow", "slice_in_dim", _static_part, shapes.is_within),
    Row(
        "dynamic_slice",
        "dynamic_slice",
        (_X, _STARTS, setting("slice_sizes", "lengths")),
        _takes_starts,
        module="lax",
    ),
    _row(
        _along_axis(
            "dynamic_slice",
            "dynamic_slice_in_dim",
            lambda c, axis: (c.entries[axis], c.case.settings["lengths"][axis]),
        ),
        *(_START, Parameter("slice_size"), _AXIS),
        adjust=_in_dim,
    ),
    _along_axis("dynamic_slice", "dynamic_index_in_dim", lambda c, axis: (c.entries[axis],)),
    _row(
        Spelling(
            "take",
            "dynamic_index_in_dim",
            lambda c: c.lib.lax.dynamic_index_in_dim(c.x, c.index, c.case.axis, keepdims=False),
            _one_position,
        ),
        *_INDEXED,
        adjust=_as_position,
    ),
    Row(
        "dynamic_update_slice",
        "dynamic_update_slice",
        (_X, _UPDATE, _STARTS),
        _takes_starts,
        module="lax",
    ),
    _row(_updating("dynamic_update_slice_in_dim"), _UPDATE, _START, _AXIS, adjust=_in_dim),
    _updating("dynamic_update_index_in_dim"),
    _row(
        Spelling("gather_windows", "gather", _gather, _general),
        *(Parameter("start_indices", "index"), _NUMBERS, setting("slice_sizes", "lengths")),
        *(_modes("fill"), *PROMISES),
        watched=False,
        adjust=_with_numbers,
    ),
    *map(_scatter, _SCATTERS, _SCATTERS.values()),
    Spelling("split", "lax.split", _split, has_axis, needs=("lax.split",)),
    _lax(
        "flip_axes",
        "rev",
        lambda rev, c: rev(c.x, c.case.settings["axes"]),
        lambda case: min(case.settings["axes"], default=0) >= 0,
    ),
    _lax(
        "bitcast",
        "bitcast_convert_type",
        lambda bitcast, c: bitcast(c.x, c.case.settings["dtype"]),
        _keeps_width,
    ),
    Spelling("pad", "lax.pad", _pad, lambda case: case.settings["border"] == "constant"),
    _lax("where", "select", lambda select, c: select(c.index, c.x, c.value), _of_one_shape),
    _topk("topk", 0),
    _topk("argtopk", 1),
    Row(
        "getitem",
        "slice_in_dim",
        (_X, _START, Parameter("limit_index"), Parameter("stride", None, 1), _AXIS),
        module="lax",
        adjust=_as_slice,
    ),
    replace(_REF, needs=("new_ref",)).sampled(12),
    replace(_REF, op="setitem", needs=("new_ref",)).sampled(12),
)
