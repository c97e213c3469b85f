"""How NumPy, and modules like it, spell views, moves, joins and supporting steps."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from indexspec.adapters import shapes
from indexspec.adapters.programs import IN_PLACE_OPERATORS, operator_spelling
from indexspec.adapters.rows import (
    Bound,
    Integers,
    Parameter,
    Row,
    option,
    setting,
    shape_of,
    tables,
)
from indexspec.adapters.shapes import every, is_on_axis, on_device
from indexspec.adapters.spelling import Call, Domain, Spelling, always, fitting, index_of
from indexspec.model.case import Case, basic_entry
from indexspec.model.code import do, let
from indexspec.model.dtypes import BITS, KINDS, NUMPY
from indexspec.model.errors import InputError
from indexspec.model.keys import is_number, own_axis
from indexspec.model.operations import OPERATIONS, Op


def _call(op: Op, name: str, call: Callable[[Call], Any], domain: Domain = always) -> Spelling:
    return Spelling(op, name, call, domain, needs=(name,))


def _in_brackets(case: Case) -> Callable[[Call], Any]:
    key = (*[slice(None)] * (own_axis(case) or 0), basic_entry(shapes.part_entry(case)))
    return lambda c: c.x[key]


def _split(name: str, axis: int | None = None) -> Row:
    """With an axis, it is the function that splits only that one."""

    def call(c: Call) -> Any:
        on_axis = [c.case.axis] if axis is None else []
        return getattr(c.lib, name)(c.x, shapes.cuts(c.case), *on_axis)[c.case.settings["part"]]

    def adjust(bound: Bound, integers: Integers) -> Bound | None:
        if axis is not None:
            bound.axis = min(axis, len(shape_of(bound.x)) - 1) if name == "hsplit" else axis
        lengths = shapes.by_sections if name == "array_split" else shapes.by_equal_sections
        return shapes.in_parts(lengths, "indices_or_sections")(bound, integers)

    parameters = (Parameter("ary", "x"), Parameter("indices_or_sections"))
    if axis is None:
        written = _call("split", name, call, shapes.splits_whole)
        return Row("split", name, (*parameters, _FIRST_AXIS), written=written, adjust=adjust)
    domain = every(shapes.splits_whole, is_on_axis(axis, max(axis + 1, 2)))
    written = _call("split", name, call, domain).sampled(3)
    return Row("split", name, parameters, written=written, adjust=adjust)


def stacking(name: str, axis: int, least_rank: int) -> Spelling:
    """A function that concatenates on one axis, given arrays of at least this rank."""

    def domain(case: Case) -> bool:
        ranks = {len(array.shape) for _, array in case.arrays()}
        return on_device(case) and own_axis(case) == axis and min(ranks) >= least_rank

    return _call("concatenate", name, lambda c: getattr(c.lib, name)(c.arrays), domain).sampled(3)


def _windows(call: Call) -> Any:
    size, step = call.case.settings["size"], call.case.settings["step"]
    found = call.lib.lib.stride_tricks.sliding_window_view(call.x, size, call.case.axis)
    before = [slice(None)] * (own_axis(call.case) or 0)
    return found if step == 1 else found[(*before, slice(None, None, step))]


def _as_windows(bound: Bound, integers: Integers) -> Bound:
    if bound.axis is None and len(shape_of(bound.x)) != 1:
        raise InputError("windows are read along one axis")
    return replace(bound, axis=bound.axis or 0)


def _as_strided(call: Call) -> Any:
    size, settings = NUMPY[call.case.x.dtype].itemsize, call.case.settings
    strides = tuple(stride * size for stride in settings["strides"])
    return call.lib.lib.stride_tricks.as_strided(call.x, settings["shape"], strides)


def _in_elements(bound: Bound, integers: Integers) -> Bound:
    strides, size = integers(bound.arguments["strides"]), bound.x.dtype.itemsize
    if any(stride % size for stride in strides):
        raise InputError("only strides that are whole elements are read")
    bound.settings["strides"] = tuple(stride // size for stride in strides)
    return bound


def _pad(call: Call) -> Any:
    settings, widths = call.case.settings, shapes.pad_pairs(call.case)
    if settings["border"] != "constant":
        return call.lib.pad(call.x, widths, mode=settings["border"])
    return call.lib.pad(call.x, widths, constant_values=settings["fill"])


def _as_widths(bound: Bound, integers: Integers) -> Bound:
    given = bound.arguments["pad_width"]
    is_nested = isinstance(given, list | tuple) and any(map(shapes.is_several, given))
    numbers = list(map(integers, given)) if is_nested else integers(given)
    before, after = np.broadcast_to(numbers, (len(shape_of(bound.x)), 2)).T.tolist()
    fill = shapes.whole_number(bound.arguments["constant_values"], integers)
    bound.settings |= {"before": tuple(before), "after": tuple(after), "fill": fill}
    return bound


def _of_array(bound: Bound, _: Integers) -> Bound | None:
    """With a number where the mask is true, it fills that into the other array."""
    if not isinstance(bound.x, int | float):
        return bound
    if isinstance(bound.value, int | float) or shape_of(*bound.key) != shape_of(bound.value):
        return None
    is_exact = isinstance(bound.x, int) or bound.value.dtype.kind == "f"
    filled = replace(bound, op="masked_fill", x=bound.value, value=bound.x)
    return filled if is_exact and bound.value.dtype.kind != "b" else None


def _fills_diagonal(case: Case) -> bool:
    is_main = len(case.x.shape) == 2 and case.settings == {"offset": 0, "axis1": 0, "axis2": 1}
    fits = is_number(case.value) or shapes.fills_selection(case, shapes.diagonal_shape(case))
    return is_main and fits and bool(case.x.size)


def _of_matrix(bound: Bound, _: Integers) -> Bound | None:
    return bound if len(shape_of(bound.x)) == 2 else None


def _has_plain_dtype(case: Case) -> bool:
    return case.settings["dtype"] not in BITS


def _apply_at(call: Call) -> Any:
    copied = let("copied", call.x.copy())
    do(getattr(call.lib, call.case.settings["function"]).at(copied, call.key))
    return copied


def _arange(call: Call) -> Any:
    *numbers, dtype = call.case.settings.values()
    return call.lib.arange(*numbers, dtype=dtype and getattr(call.lib, dtype))


def _along(op: Op, name: str) -> Spelling:
    return _call(op, name, lambda c: getattr(c.lib, name)(c.x, axis=c.case.axis))


def _integer_index(case: Case) -> bool:
    return KINDS[index_of(case).dtype] in "iu"


A, M = Parameter("a", "x"), Parameter("m", "x")
_AXIS = Parameter("axis", "axes", None, "by keyword")
_FIRST_AXIS = Parameter("axis", "axis", 0, "by keyword")
_ARRAYS = Parameter("arrays", "arrays")
_OUT = Parameter("out", "other", None)
_BORDERS = {word: word for word in OPERATIONS["pad"].parameters[2].words}
_CHOOSING = {"raise": None, "wrap": "wrap", "clip": "clip"}
_OPERATOR_FUNCTIONS = {"//": "floor_divide", "<=": "less_equal", ">=": "greater_equal"}
_OPERATOR_FUNCTIONS |= {"!=": "not_equal", "&": "logical_and", "|": "logical_or"}
_OPERATOR_FUNCTIONS |= {"^": "not_equal", "@": "matmul"}

OPERATOR_SPELLINGS = (
    *map(operator_spelling, _OPERATOR_FUNCTIONS, _OPERATOR_FUNCTIONS.values()),
    Spelling("invert", "~", lambda c: ~c.x, needs=("logical_not",)),
)
IN_BRACKETS = tuple(
    fitting(op, "[]", _in_brackets, shapes.is_within) for op in ("select", "narrow")
)
WHERE = Row(
    "where",
    "where",
    (Parameter("condition", "index"), Parameter("x", "x"), Parameter("y", "value")),
    on_device,
    adjust=_of_array,
)
FILL_DIAGONAL = Row(
    "diagonal_scatter",
    "fill_diagonal",
    (A, Parameter("val", "value"), Parameter("wrap", "other", False)),
    _fills_diagonal,
    in_place=True,
    adjust=_of_matrix,
)

# jax.numpy has these too, and MLX has most.
SHARED: tuple[Row | Spelling, ...] = (
    _split("split"),
    _split("array_split"),
    _split("vsplit", 0),
    _split("hsplit", 1),
    _split("dsplit", 2),
    Row(
        "unbind",
        "unstack",
        (Parameter("x", "x"), _FIRST_AXIS),
        written=_call(
            "unbind",
            "unstack",
            lambda c: c.lib.unstack(c.x, axis=c.case.axis)[c.case.settings["part"]],
        ),
        adjust=shapes.each_position,
    ),
    Row("swapaxes", "swapaxes", (A, setting("axis1"), setting("axis2")), always),
    Row("moveaxis", "moveaxis", (A, setting("source"), setting("destination")), always),
    Row("squeeze", "squeeze", (A, _AXIS), always),
    Row("expand_dims", "expand_dims", (A, Parameter("axis", "axes", passed="by keyword")), always),
    Row(
        "diagonal",
        "diagonal",
        (A, setting("offset", default=0), setting("axis1", default=0), setting("axis2", default=1)),
        always,
    ),
    Spelling(
        "diagonal",
        "diag",
        lambda c: c.lib.diag(c.x, c.case.settings["offset"]),
        lambda case: len(case.x.shape) == 2 and [*case.settings.values()][1:] == [0, 1],
        needs=("diag",),
    ),
    _call("flip_axes", "flip", lambda c: c.lib.flip(c.x, axis=c.case.settings["axes"])),
    Row(
        "roll_axes",
        "roll",
        (A, setting("shift", "shifts"), setting("axis", "axes", passed="by keyword")),
        always,
    ),
    Row("concatenate", "concatenate", (_ARRAYS, _FIRST_AXIS), on_device),
    Row("concatenate", "concat", (_ARRAYS, _FIRST_AXIS), on_device),
    stacking("vstack", 0, 2),
    stacking("hstack", 1, 2),
    stacking("column_stack", 1, 2).within(shapes.of_rank(2)),
    stacking("dstack", 2, 3),
    Row("stack", "stack", (_ARRAYS, _FIRST_AXIS), on_device),
    Row(
        "pad",
        "pad",
        (
            Parameter("array", "x"),
            Parameter("pad_width"),
            setting("mode", "border", default="constant", words=_BORDERS),
            Parameter("constant_values", None, 0),
        ),
        written=_call("pad", "pad", _pad),
        adjust=_as_widths,
    ),
    WHERE,
    Row(
        "choose",
        "choose",
        (
            Parameter("a", "index"),
            Parameter("choices", "x"),
            _OUT,
            Parameter("mode", "mode", "raise", "by keyword", words=_CHOOSING),
        ),
        # NumPy 1 takes up to 31 choices.
        lambda case: on_device(case) and _integer_index(case) and case.x.shape[:1] < (32,),
    ),
    Row("compress", "compress", (Parameter("condition", "index"), A, _AXIS), on_device),
    Row("delete", "delete", (Parameter("arr", "x"), Parameter("obj", "index"), _AXIS), always),
    Row("tril", "tril", (M, setting("k", default=0, passed="by keyword")), always),
    Row("triu", "triu", (M, setting("k", default=0, passed="by keyword")), always),
    Spelling(
        "astype",
        "astype",
        lambda c: c.x.astype(getattr(c.lib, c.case.settings["dtype"].replace("bool", "bool_"))),
        _has_plain_dtype,
        needs=("bool_",),
    ),
    _call("zeros_like", "zeros_like", lambda c: c.lib.zeros_like(c.x)),
    _call("iota", "arange", _arange, _has_plain_dtype),
    _along("amax", "max"),
    *(_along(name, name) for name in ("sum", "cumsum", "argmax", "sort", "argsort")),
)

TABLE, ROWS = tables(
    *IN_BRACKETS,
    *SHARED,
    *OPERATOR_SPELLINGS,
    FILL_DIAGONAL,
    Row(
        "windows",
        "sliding_window_view",
        (Parameter("x", "x"), setting("window_shape", "size"), _AXIS),
        written=Spelling(
            "windows",
            "sliding_window_view",
            _windows,
            lambda case: case.settings["step"] > 0 and case.axis is not None,
            needs=("lib.stride_tricks.sliding_window_view",),
        ),
        adjust=_as_windows,
    ),
    Row(
        "as_strided",
        "as_strided",
        (Parameter("x", "x"), setting("shape"), Parameter("strides"), option("writeable")),
        written=Spelling(
            "as_strided",
            "as_strided",
            _as_strided,
            lambda case: case.settings["offset"] is None,
            needs=("lib.stride_tricks.as_strided",),
        ),
        adjust=_in_elements,
    ),
)


def _reshape_in_view(call: Call) -> Any:
    return call.lib.reshape(call.x, call.case.sizes, copy=False)


# What a module that is like NumPy may well have with another meaning, or cannot be asked for.
NUMPY_ONLY = (
    *IN_PLACE_OPERATORS,
    # `unstack` came with the release that gave `reshape` its `copy`.
    Spelling("reshape_view", "reshape", _reshape_in_view, needs=("unstack",)),
    Spelling("bitcast", "view", lambda c: c.x.view(c.case.settings["dtype"]), _has_plain_dtype),
    Spelling("apply_at", "at", _apply_at),
    Spelling("sort", "sort in place", lambda c: c.x.sort(c.case.axis), in_place=True),
    Spelling(
        "where",
        "select",
        lambda c: c.lib.select([c.index], [c.x], c.value),
        lambda case: on_device(case) and not is_number(case.value),
    ).sampled(3),
    Spelling(
        "masked_fill",
        "putmask",
        lambda c: c.lib.putmask(c.x, c.index, c.value),
        lambda case: (
            (index_of(case).dtype, index_of(case).shape) == ("bool", case.x.shape)
            and shapes.fills_selection(case, ())
        ),
        in_place=True,
        combines=("replace",),
    ),
)
