"""How torch spells views, moves, joins, slices at run time and supporting steps."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from indexspec.adapters import numpy_moves, shapes
from indexspec.adapters.programs import IN_PLACE_OPERATORS, order_of
from indexspec.adapters.rows import Bound, Integers, Parameter, Row, setting, shape_of, tables
from indexspec.adapters.shapes import every, is_on_axis, of_rank, on_device
from indexspec.adapters.spelling import Call, Domain, Spelling, always, fitting
from indexspec.model.case import Case
from indexspec.model.dtypes import KINDS
from indexspec.model.errors import InputError
from indexspec.model.keys import is_number, written_shape
from indexspec.model.operations import Op

_ALIASES = 4  # one case in so many gets a function that only calls another


def _method(op: Op, name: str, *parameters: Parameter, domain: Domain = always, **more: Any) -> Row:
    in_place = name.endswith("_")
    return Row(op, name, (_X, *parameters), domain, as_method=True, in_place=in_place, **more)


def _with_in_place(row: Row) -> tuple[Row, Row]:
    return row, replace(row, name=f"{row.name}_", in_place=True)


def _aliases(row: Row, *names: str) -> Iterator[Row]:
    yield row
    yield from (replace(row, name=name, one_in=_ALIASES) for name in names)


def _copying(spelling: Spelling) -> Spelling:
    """The function that gives a copy of what a view shows. Only a single call can stand for it."""
    needs = (spelling.name,)
    return replace(spelling, indirect=True, variant=True, needs=needs).sampled(_ALIASES)


def _with_copy(row: Row) -> tuple[Row, Spelling]:
    copying = replace(row, name=f"{row.name}_copy", as_method=False).spelling
    assert copying is not None
    return row, _copying(copying)


def _is_even(case: Case) -> bool:
    """Whether all its parts have one length, but for a shorter last."""
    size, *others = case.settings["lengths"] or (0,)
    is_even = {size} >= {*others[:-1]} and 0 < (others or [size])[-1] <= size
    return is_even and shapes.splits_whole(case)


def _is_chunked(case: Case) -> bool:
    lengths = case.settings["lengths"]
    return _is_even(case) and bool(lengths[0] == -(-sum(lengths) // len(lengths)))


def _by_size(given: Any, length: int, integers: Integers) -> Sequence[int]:
    if shapes.is_several(given):
        return integers(given)
    if (size := integers([given])[0]) < 1:
        raise InputError("a part has a length of 1 or more")
    count = shapes.part_count(max(-(-length // size), 1))
    return [size] * (count - 1) + [length - size * (count - 1)]


def _by_chunks(given: Any, length: int, integers: Integers) -> Sequence[int]:
    count = shapes.part_count(integers([given])[0])
    return _by_size(-(-length // count), length, integers) if length else [0] * count


def _parts(name: str, argument: Callable[[Case], Any], domain: Domain, *axis: int) -> Spelling:
    """A function that splits. One that is given an axis takes none."""

    def fit(case: Case) -> Callable[[Call], Any]:
        given, part = [argument(case), *([] if axis else [case.axis])], case.settings["part"]
        return lambda c: getattr(c.lib, name)(c.x, *given)[part]

    limit = is_on_axis(axis[0], max(axis[0] + 1, 2)) if axis else always
    return replace(fitting("split", name, fit, every(domain, limit)), needs=(name,))


def _splitting(spelling: Spelling, argument: str, lengths_of: Any) -> Row:
    parameters = (_X, Parameter(argument, alias="split_size"), _FIRST_DIM)
    adjust = shapes.in_parts(lengths_of, argument)
    return Row("split", spelling.name, parameters, written=spelling, adjust=adjust)


def _size_or_lengths(case: Case) -> Any:
    return case.settings["lengths"][0] if _is_even(case) else _lengths(case)


def _lengths(case: Case) -> list[int]:
    return list(case.settings["lengths"])


def _unbind(name: str) -> Spelling:
    def call(c: Call) -> Any:
        return getattr(c.lib, name)(c.x, c.case.axis)[c.case.settings["part"]]

    return Spelling("unbind", name, call)


def _swaps_last_two(case: Case) -> bool:
    rank = len(case.x.shape)
    axes = {axis + rank if axis < 0 else axis for axis in case.settings.values()}
    return rank > 1 and axes == {rank - 2, rank - 1}


def _of_matrix(bound: Bound, _: Integers) -> Bound:
    if len(shape_of(bound.x)) > 2:
        raise InputError("torch's t takes an array of at most two axes")
    return replace(bound, settings={"axis1": 0, "axis2": -1})


def _like_sizes(op: Op, name: str) -> Spelling:
    def call(c: Call) -> Any:
        return getattr(c.x, name)(c.x.new_empty(c.case.sizes))

    return Spelling(op, name, call, lambda case: min(case.sizes, default=0) >= 0).sampled(_ALIASES)


def _padded_axes(case: Case) -> int:
    """How many last axes a call must name."""
    pairs = shapes.pad_pairs(case)
    first = next((axis for axis, pair in enumerate(pairs) if any(pair)), len(pairs) - 1)
    return max(len(pairs) - first, 1 if case.settings["border"] == "constant" else len(pairs) - 2)


def _pad(case: Case) -> Callable[[Call], Any]:
    named = shapes.pad_pairs(case)[::-1][: _padded_axes(case)]
    widths, fill = tuple(n for pair in named for n in pair), case.settings["fill"]
    if (mode := _BORDERS[case.settings["border"]]) == "constant":
        return lambda c: c.lib.nn.functional.pad(c.x, widths, value=fill)
    return lambda c: c.lib.nn.functional.pad(c.x, widths, mode)


def _pads(case: Case) -> bool:
    """Other borders than a constant are for floats, on up to three axes after one or two."""
    if (border := case.settings["border"]) not in _BORDERS or border == "constant":
        return bool(border == "constant")
    axes, is_float = _padded_axes(case), KINDS[case.x.dtype] == "f"
    return bool(is_float and case.x.size) and axes <= 3 and axes < len(case.x.shape)


def _as_widths(bound: Bound, integers: Integers) -> Bound:
    widths, rank = integers(bound.arguments["pad"]), len(shape_of(bound.x))
    if len(widths) % 2 or len(widths) > 2 * rank:
        raise InputError(f"pad takes a pair of widths for up to {rank} last axes")
    unpadded, fill = (0,) * (rank - len(widths) // 2), bound.arguments["value"] or 0
    bound.settings |= {"before": unpadded + widths[::2][::-1], "after": unpadded + widths[::-2]}
    bound.settings["fill"] = shapes.whole_number(fill, integers)
    return bound


def _narrowed(case: Case) -> Callable[[Call], Any]:
    axis = shapes.moving_axis(case) or 0
    length = shapes.window_shape(case)[axis]
    if case.writes:
        return lambda c: c.x.narrow(axis, c.entries[axis], length).copy_(c.value)
    return lambda c: c.x.narrow(axis, c.entries[axis], length)


def _narrows(case: Case) -> bool:
    if (axis := shapes.moving_axis(case)) is None or case.vmaps:
        return False
    is_own = getattr(case.key[axis], "place", "python") in ("python", "device")
    return is_own and (not case.writes or shapes.fills_selection(case, shapes.window_shape(case)))


def _at_run_time(bound: Bound, integers: Integers) -> Bound | None:
    if not hasattr(start := bound.arguments["start"], "shape"):
        return None
    return shapes.along_one_axis(bound, start, *integers([bound.arguments["length"]]))


def _takes_diagonal(case: Case) -> bool:
    shape = shapes.diagonal_shape(case)
    return shapes.fills_selection(case, written_shape(case) if shape is None else shape)


def _arange(call: Call) -> Any:
    settings = call.case.settings
    dtype = getattr(call.lib, settings["dtype"] or "int64")
    numbers = settings["start"], settings["stop"], settings["step"]
    return call.lib.arange(*numbers, dtype=dtype, device=call.x.device)


def _reduced(op: Op, name: str) -> Spelling:
    def call(c: Call) -> Any:
        return getattr(c.x, name)() if c.case.axis is None else getattr(c.x, name)(c.case.axis)

    return Spelling(op, name, call, in_place=name.endswith("_"))


def _topk(op: Op, place: int) -> Spelling:
    return Spelling(op, "topk", lambda c: c.x.topk(c.case.settings["k"], c.case.axis)[place])


def _with_dtype(op: Op, name: str) -> Spelling:
    return Spelling(
        op, name, lambda c: getattr(c.x, name)(getattr(c.lib, c.case.settings["dtype"]))
    )


_X, _SRC = Parameter("input", "x"), Parameter("src", "value")
_DIM = Parameter("dim", "axis", alias="axis")
_FIRST_DIM = replace(_DIM, default=0)
_SHAPE = Parameter("*shape", "sizes")
_BORDERS = {"constant": "constant", "edge": "replicate", "reflect": "reflect", "wrap": "circular"}
_DIAGONAL = (
    setting("offset", default=0),
    setting("dim1", "axis1", default=0),
    setting("dim2", "axis2", default=1),
)
_STRIDES = (
    setting("size", "shape"),
    setting("stride", "strides"),
    setting("storage_offset", "offset", default=None, omit_default=True),
)
_TRANSPOSE = _method("swapaxes", "transpose", setting("dim0", "axis1"), setting("dim1", "axis2"))
_IS_MATRIX = every(of_rank(2), _swaps_last_two)
_SQUEEZE = _method("squeeze", "squeeze", Parameter("dim", "axes", None, omit_default=True))
_UNSQUEEZE = _method("expand_dims", "unsqueeze", _DIM)
_AS_STRIDED = _method("as_strided", "as_strided", *_STRIDES)
_JOINED = (Parameter("tensors", "arrays"), _FIRST_DIM)
_NARROW = fitting("dynamic_slice", "narrow", _narrowed, _narrows)
_T_IN_PLACE = Spelling("swapaxes", "t_", lambda c: c.x.t_(), _IS_MATRIX, in_place=True)

# The reader has rows of its own for these names, which mean different things by their arguments.
_UNREAD, _ = tables(
    Spelling("transpose", "permute", lambda c: c.x.permute(order_of(c.case))),
    _copying(
        Spelling("transpose", "permute_copy", lambda c: c.lib.permute_copy(c.x, order_of(c.case)))
    ),
    *_with_copy(_TRANSPOSE),
    Spelling("swapaxes", "t", lambda c: c.x.t(), _IS_MATRIX),
    _copying(Spelling("swapaxes", "t_copy", lambda c: c.lib.t_copy(c.x), _IS_MATRIX)),
    Spelling("swapaxes", "T", lambda c: c.x.T, _IS_MATRIX).sampled(_ALIASES),
    Spelling("swapaxes", "mT", lambda c: c.x.mT, _swaps_last_two),
    _method("reshape", "reshape", _SHAPE),
    _like_sizes("reshape", "reshape_as"),
    Spelling("reshape", "flatten", lambda c: c.x.flatten(), lambda case: case.sizes == (-1,)),
    Spelling(
        "reshape",
        "unflatten",
        lambda c: c.x.unflatten(0, c.case.sizes),
        lambda case: len(case.x.shape) == 1 and bool(case.sizes),
    ),
    *_with_copy(_method("reshape_view", "view", _SHAPE)),
    _like_sizes("reshape_view", "view_as"),
    *_with_copy(_method("broadcast_to", "expand", _SHAPE)),
    _method("broadcast_to", "broadcast_to", _SHAPE, one_in=_ALIASES),
    _like_sizes("broadcast_to", "expand_as"),
    _with_dtype("bitcast", "view"),
    Spelling("copy", "clone", lambda c: c.x.clone()),
    _method("flip", "flip", _DIM, domain=lambda case: case.axis is not None),
    Spelling("flip", "flipud", lambda c: c.x.flipud(), is_on_axis(0, 1)).sampled(_ALIASES),
    Spelling("flip", "fliplr", lambda c: c.x.fliplr(), is_on_axis(1, 2)).sampled(_ALIASES),
    _method("flip_axes", "flip", setting("dims", "axes")),
    *IN_PLACE_OPERATORS,
    *(replace(spelling, needs=()) for spelling in numpy_moves.OPERATOR_SPELLINGS),
    _with_dtype("astype", "to"),
    Spelling("zeros_like", "zeros_like", lambda c: c.lib.zeros_like(c.x)),
    Spelling("iota", "arange", _arange),
    *(_reduced(name, name) for name in ("sum", "cumsum", "amax", "argmax", "argsort")),
    _reduced("cumsum", "cumsum_"),
    Spelling("sort", "sort", lambda c: c.x.sort(c.case.axis)[0]),
    _topk("topk", 0),
    _topk("argtopk", 1),
)

_READ, ROWS = tables(
    *_with_copy(_method("select", "select", _DIM, setting("index"))),
    Row(
        "dynamic_slice",
        "narrow",
        (_X, _DIM, Parameter("start"), Parameter("length")),
        written=_NARROW,
        adjust=_at_run_time,
    ),
    *_with_copy(_method("narrow", "narrow", _DIM, setting("start"), setting("length"))),
    replace(_NARROW, op="dynamic_update_slice", name="narrow+copy_", in_place=True),
    _splitting(_parts("split", _size_or_lengths, always), "split_size_or_sections", _by_size),
    _splitting(_parts("split_with_sizes", _lengths, always), "split_sizes", _by_size),
    _splitting(_parts("chunk", lambda c: len(_lengths(c)), _is_chunked), "chunks", _by_chunks),
    _splitting(
        _parts("tensor_split", shapes.cuts, shapes.splits_whole), "indices", shapes.by_sections
    ),
    *(
        _parts(name, shapes.cuts, shapes.splits_whole, axis).sampled(_ALIASES)
        for axis, name in enumerate(("vsplit", "hsplit", "dsplit"))
    ),
    _copying(_parts("split_copy", _size_or_lengths, _is_even)),
    _copying(_parts("split_with_sizes_copy", _lengths, always)),
    Row(
        "unbind", "unbind", (_X, _FIRST_DIM), written=_unbind("unbind"), adjust=shapes.each_position
    ),
    _copying(_unbind("unbind_copy")),
    replace(_TRANSPOSE, name="transpose_", in_place=True),
    *(replace(_TRANSPOSE, name=name, one_in=_ALIASES) for name in ("swapaxes", "swapdims")),
    Row("swapaxes", "t_", (_X,), in_place=True, written=_T_IN_PLACE, adjust=_of_matrix),
    *_aliases(
        _method("moveaxis", "movedim", setting("source"), setting("destination")), "moveaxis"
    ),
    *_with_in_place(_SQUEEZE),
    *_with_copy(_SQUEEZE)[1:],
    *_with_in_place(_UNSQUEEZE),
    *_with_copy(_UNSQUEEZE)[1:],
    *_with_copy(_method("diagonal", "diagonal", *_DIAGONAL)),
    _method("diagonal_scatter", "diagonal_scatter", _SRC, *_DIAGONAL, domain=_takes_diagonal),
    replace(
        numpy_moves.FILL_DIAGONAL,
        name="fill_diagonal_",
        as_method=True,
        domain=every(numpy_moves.FILL_DIAGONAL.domain or always, lambda c: is_number(c.value)),
    ),
    *_with_copy(
        _method(
            "windows", "unfold", Parameter("dimension", "axis"), setting("size"), setting("step")
        )
    ),
    *_with_in_place(_AS_STRIDED),
    *_with_copy(_AS_STRIDED)[1:],
    _method(
        "as_strided_scatter",
        "as_strided_scatter",
        _SRC,
        *_STRIDES,
        domain=lambda case: shapes.fills_selection(case, case.settings["shape"]),
    ),
    _method("roll_axes", "roll", setting("shifts"), setting("dims", "axes")),
    *_aliases(Row("concatenate", "cat", _JOINED, on_device), "concat", "concatenate"),
    numpy_moves.stacking("vstack", 0, 2),
    numpy_moves.stacking("row_stack", 0, 2),
    numpy_moves.stacking("hstack", 1, 2),
    numpy_moves.stacking("column_stack", 1, 2),
    numpy_moves.stacking("dstack", 2, 3),
    Row("stack", "stack", _JOINED, on_device),
    Row(
        "pad",
        "pad",
        (
            _X,
            Parameter("pad"),
            setting(
                "mode", "border", default="constant", words={w: b for b, w in _BORDERS.items()}
            ),
            Parameter("value", None, None),
        ),
        module="nn.functional",
        written=fitting("pad", "pad", _pad, _pads),
        adjust=_as_widths,
    ),
    replace(
        numpy_moves.WHERE,
        parameters=(Parameter("condition", "index"), _X, Parameter("other", "value")),
    ),
    *_with_in_place(_method("tril", "tril", setting("diagonal", "k", default=0))),
    *_with_in_place(_method("triu", "triu", setting("diagonal", "k", default=0))),
    Row(
        "nonzero_sized",
        "nonzero_static",
        (
            _X,
            setting("size", passed="only by keyword"),
            setting("fill_value", "fill", default=-1, passed="only by keyword"),
        ),
        always,
    ),
)
TABLE = (*_UNREAD, *_READ)
