"""How torch spells each operation. Each domain is the one that torch documents."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from msgspec.structs import astuple

from indexspec.adapters.rows import Bound, Integers, Parameter, Row, on_axis, option, tables
from indexspec.adapters.spelling import (
    BRACKETS,
    Call,
    Domain,
    Spelling,
    has_axis,
    index_of,
    same_lanes,
    taken_shape,
    value_shape,
)
from indexspec.model.case import Array, Case, Jvp, Slice
from indexspec.model.contents import contents
from indexspec.model.keys import WHOLE, is_number, own_axis
from indexspec.model.operations import FIRST_LANES, Op


def _all(*domains: Domain) -> Domain:
    """The intersection of the domains. A comparison with eager mode asks only for `_FORMS`."""

    def within(case: Case) -> bool:
        asked = [domain for domain in domains if domain in _FORMS] if case.beside_eager else domains
        modes = (None, FIRST_LANES) if _on_lanes in domains else (None,)
        return case.mode in modes and _beside_x(case) and all(domain(case) for domain in asked)

    return within


def _beside_x(case: Case) -> bool:
    """Only square brackets are documented to bring a value from a device to the host."""
    return case.x.place == "device" or not case.writes


def _index(*dtypes: str) -> Domain:
    """A tensor of one of these dtypes on the source's device."""
    return lambda case: index_of(case).place == "device" and index_of(case).dtype in dtypes


_long, _int_or_long, _mask = _index("int64"), _index("int32", "int64"), _index("bool")


def _vector(case: Case) -> bool:
    return len(index_of(case).shape) == 1


def _not_from_the_end(case: Case) -> bool:
    """These functions take no negative index. One that is out of range anyway is still tried."""
    index, shape = contents(index_of(case)), case.x.shape
    if not index.size or (lowest := int(index.min())) >= 0:
        return True
    return has_axis(case) and lowest < -shape[case.axis or 0]


def _on_axis(case: Case) -> bool:
    return case.axis is not None


def _on_lanes(case: Case) -> bool:
    """gather and scatter do not broadcast: a shorter index means fewer lanes to them."""
    return case.mode == FIRST_LANES or same_lanes(case)


def _flat(case: Case) -> bool:
    return case.axis is None


def _replaces(case: Case) -> bool:
    return case.combine == "replace"


def _not_augmented(case: Case) -> bool:
    return case.combine != "augment"


def _tensor_value(case: Case) -> bool:
    value = case.value
    return isinstance(value, Array) and value.place == "device" and value.dtype == case.x.dtype


def _number_or_like_index(case: Case) -> bool:
    return is_number(case.value) or _value_like_index(case)


def _one_value(case: Case) -> bool:
    return is_number(case.value) or (_tensor_value(case) and value_shape(case) == ())


def _value_like_index(case: Case) -> bool:
    is_covered = case.mode == FIRST_LANES and value_shape(case) != ()
    return _tensor_value(case) and (is_covered or value_shape(case) == index_of(case).shape)


def _value_like_selection(case: Case) -> bool:
    return has_axis(case) and _tensor_value(case) and value_shape(case) == taken_shape(case)


def _on_rows(case: Case) -> bool:
    return own_axis(case) == 0 and len(case.x.shape) == 2


def _sole_entry(case: Case) -> bool:
    """Whether the key leaves whole every axis but the last that it names."""
    return 0 < len(case.key) <= len(case.x.shape) and all(e == WHOLE for e in case.key[:-1])


def _selects(case: Case) -> bool:
    return _sole_entry(case) and isinstance(case.key[-1], int)


def _slices(case: Case) -> bool:
    match case.key[-1:]:
        case [Slice(int() | None, int() | None, int() | None as step, None)]:
            return _sole_entry(case) and (step is None or step > 0)
    return False


def _value_like_part(case: Case) -> bool:
    shape, axis, last = case.x.shape, len(case.key) - 1, case.key[-1]
    selected = (len(range(shape[axis])[last.python()]),) if isinstance(last, Slice) else ()
    wanted = (*shape[:axis], *selected, *shape[axis + 1 :])
    return _tensor_value(case) and value_shape(case) == wanted


def _whole(case: Case) -> bool:
    return case.key == ("...",)


def _slice_scatter(call: Call) -> Any:
    axis, part = len(call.entries) - 1, call.entries[-1]
    step = 1 if part.step is None else part.step
    return call.x.slice_scatter(call.value, axis, part.start, part.stop, step)


def _has_short_bounds(case: Case) -> bool:
    return all(abs(n or 0) < 2**31 for n in astuple(case.key[-1])[:3])  # type: ignore[arg-type]


def _slice_copy(call: Call) -> Any:
    axis, part = len(call.entries) - 1, call.entries[-1]
    step = 1 if part.step is None else part.step
    return call.lib.slice_copy(call.x, axis, part.start, part.stop, step)


def _select_scatter(call: Call) -> Any:
    return call.x.select_scatter(call.value, len(call.entries) - 1, call.entries[-1])


def _sized_repeat(case: Case) -> Callable[[Call], Any]:
    counts, axis = contents(index_of(case)), own_axis(case)
    length = case.x.size if axis is None else case.x.shape[axis]
    size = int(counts.sum()) * (length if counts.size == 1 else 1)
    return lambda c: c.x.repeat_interleave(c.index, dim=c.case.axis, output_size=size)


def _tensors_only(case: Case) -> bool:
    return bool(case.key) and all(
        isinstance(entry, Array) and entry.place in ("device", "host") for entry in case.key
    )


def _tensors_and_colons(case: Case) -> bool:
    tensors = [entry for entry in case.key if entry != WHOLE]
    on_device = (isinstance(a, Array) and a.place == "device" and a.shape for a in tensors)
    return 0 < len(tensors) < len(case.key) and all(on_device)


def _aten_index_put(call: Call) -> Any:
    """The operator of exported graphs, which has None for a whole axis."""
    key = [None if type(entry) is slice else entry for entry in call.entries]
    return call.lib.ops.aten.index_put(call.x, key, call.value)


def _has_coordinates(case: Case) -> bool:
    """torch has no gather_nd. Its idiom needs rows that are arrays: 0-d ones act as integers."""
    shape = index_of(case).shape
    return _int_or_long(case) and len(shape) > 1 and shape[0] > 0


def _mask_fits_target(case: Case) -> bool:
    """Out of place, torch broadcasts the target to the mask as well."""
    mask, shape = index_of(case).shape, case.x.shape
    pairs = zip(reversed(mask), reversed(shape), strict=False)
    return len(mask) <= len(shape) and all(size in (1, length) for size, length in pairs)


def _index_reduce_takes(case: Case) -> bool:
    """It is documented for floats and has integers too. It says that it has no forward mode."""
    return case.x.dtype != "bool" and not isinstance(case.derivative, Jvp)


def _value_has_no_more_axes(case: Case) -> bool:
    return len(value_shape(case) or ()) <= len(case.x.shape)


def _not_bytes(case: Case) -> bool:
    return index_of(case).place == "device" and index_of(case).dtype != "uint8"


def _floats(case: Case) -> bool:
    return case.x.dtype in ("float32", "float64")


def _counts(case: Case) -> bool:
    return isinstance(case.key[0], int) or _int_or_long(case)


def _labels(case: Case) -> bool:
    return case.x.dtype == "int64"


def _one_hot(call: Call, labels: Any, depth: int) -> Any:
    return call.lib.nn.functional.one_hot(labels, depth)


def _select_by_one_hot(call: Call) -> Any:
    return _one_hot(call, call.index, call.case.x.shape[0]).to(call.x.dtype) @ call.x


def _map_over_one_hot(call: Call) -> Any:
    """Tensor.apply_ is torch's map, but only for the CPU; every device has this form."""
    return _one_hot(call, call.x, call.case.sizes[0]).mul(2).add(1)


def _put_at_coordinates(name: str, in_place: bool) -> Spelling:
    def call(c: Call) -> Any:
        accumulate = [True] if c.case.combine == "accumulate" else []
        return getattr(c.x, name)(c.index.unbind(), c.value, *accumulate)

    return Spelling("scatter_nd", name, call, _all(_has_coordinates, _tensor_value), in_place)


def _as_integer(bound: Bound, integers: Integers) -> Bound:
    (position,) = integers([bound.arguments["index"]])
    return on_axis(bound, position)


def _as_slice(bound: Bound, integers: Integers) -> Bound:
    given = bound.arguments
    return on_axis(bound, slice(given["start"], given["end"], given["step"]))


def _as_whole(bound: Bound, integers: Integers) -> Bound:
    return replace(bound, key=(...,), value=0 if bound.value is None else bound.value)


def _on_first_axis(bound: Bound, integers: Integers) -> Bound:
    return replace(bound, axis=0)


def _as_fill(bound: Bound, integers: Integers) -> Bound | None:
    """`where` is masked_fill only with one value, of the other operand's dtype."""
    x, (mask,), value = bound.x, bound.key, bound.value
    one_value = getattr(value, "ndim", None) == 0 and hasattr(x, "ndim")
    return bound if one_value and value.dtype == x.dtype and mask.ndim <= x.ndim else None


def _spelling(op: Op, name: str, call: Callable[[Call], Any], *domains: Domain) -> Spelling:
    return Spelling(op, name, call, _all(*domains))


def _row(
    op: Op, name: str, parameters: tuple[Parameter, ...], *domains: Domain, **more: Any
) -> Row:
    """The gate calls it as a method, unless it is given a `module`."""
    return Row(op, name, parameters, _all(*domains), as_method="module" not in more, **more)


def _writes(
    op: Op, name: str, parameters: tuple[Parameter, ...], *domains: Domain, **more: Any
) -> tuple[Row, Row]:
    """The method in place, and the one without `_` that returns a new tensor."""
    fits = (_mask_fits_target,) if _MASK in parameters else ()
    return (
        _row(op, f"{name}_", parameters, *domains, in_place=True, **more),
        _row(op, name, parameters, *domains, *fits, **more),
    )


REDUCE = {"accumulate": "sum", "multiply": "prod", "min": "amin", "max": "amax", "mean": "mean"}
# Without these a call cannot be written at all, or says another operation.
_FORMS = (_flat, _on_axis, _replaces, _tensors_only, _has_coordinates, _on_rows)
_FORMS += (
    _selects,
    _slices,
    _whole,
    _labels,
    _has_short_bounds,
    has_axis,
    _on_lanes,
    _tensors_and_colons,
)  # type: ignore[assignment]
_POSITIONS = (has_axis, _vector, _not_from_the_end)
_LANES = (_long, _on_lanes, _not_from_the_end)
_SLABS = (*_POSITIONS, _value_like_selection)
_SCATTERED = (*_LANES, _value_like_index)

_X, _DIM = Parameter("input", "x"), Parameter("dim", "axis", alias="axis")
_INDEX, _MASK = Parameter("index", "index"), Parameter("mask", "index")
_SRC, _SOURCE = Parameter("src", "value"), Parameter("source", "value")
_VALUE, _WEIGHT = Parameter("value", "value"), Parameter("weight", "x")
_INDICES, _POSITION = Parameter("indices", "index"), Parameter("index")
_BY_VECTOR = (_X, _DIM, replace(_INDEX, leniency="vector"))
_BY_LANES = (_X, _DIM, replace(_INDEX, leniency="first lanes"))
_BOUNDS = (Parameter("start", None, None), Parameter("end", None, None), Parameter("step", None, 1))
_PADDING = Parameter("padding_idx", None, None)
_FOR_GRADIENTS = (Parameter("scale_grad_by_freq", None, False), Parameter("sparse", None, False))
_ACCUMULATE = Parameter("accumulate", "accumulate", False, omit_default=True)
_INCLUDE_SELF = option("include_self", "include_self", True)
_REDUCE = Parameter("reduce", "reduction", words={word: way for way, word in REDUCE.items()})
_NO_SUM = replace(_REDUCE, words={word: way for way, word in REDUCE.items() if word != "sum"})
_OLD_WORDS = {None: "replace", "add": "accumulate", "multiply": "multiply"}
_OLD_REDUCE = option("reduce", "reduction", omit_default=True, words=_OLD_WORDS)

# It is watched through `torch.embedding`, which it calls once any `max_norm` has changed x.
_EMBEDDING = _row(
    "take",
    "embedding",
    (Parameter("input", "index"), _WEIGHT, _PADDING),
    _on_rows,
    _int_or_long,
    _not_from_the_end,
    module="nn.functional",
    watched=False,
    adjust=_on_first_axis,
)
_ANY_DIM = replace(_DIM, default=None, passed="by keyword")
_INTERLEAVED = (_X, Parameter("repeats", "index"), _ANY_DIM, option("output_size", "other"))
_REPEAT_INTERLEAVE = _row("repeat", "repeat_interleave", _INTERLEAVED, _counts)
assert _REPEAT_INTERLEAVE.spelling
_COPY = Spelling(
    "setitem",
    "copy_",
    lambda c: c.x.copy_(c.value),
    _all(_replaces, _whole, _tensor_value, _value_has_no_more_axes),
    in_place=True,
)

TABLE, ROWS = tables(
    *BRACKETS,
    Spelling(
        "getitem",
        "slice_copy",
        _slice_copy,
        _all(_slices, _has_short_bounds),
        indirect=True,
        variant=True,
        needs=("slice_copy",),
    ).sampled(4),
    *_writes(
        "setitem",
        "index_put",
        (_X, Parameter("indices", "indices"), Parameter("values", "value"), _ACCUMULATE),
        _not_augmented,
        _tensors_only,
        _tensor_value,
    ),
    _spelling(
        "setitem",
        "aten.index_put",
        _aten_index_put,
        _replaces,
        _tensors_and_colons,
        _tensor_value,
        _one_value,
    ),
    Row(
        "setitem",
        "slice_scatter",
        (_X, _SRC, replace(_DIM, default=0), *_BOUNDS),
        written=_spelling(
            "setitem", "slice_scatter", _slice_scatter, _replaces, _slices, _value_like_part
        ),
        adjust=_as_slice,
    ),
    Row(
        "setitem",
        "select_scatter",
        (_X, _SRC, _DIM, _POSITION),
        written=_spelling(
            "setitem", "select_scatter", _select_scatter, _replaces, _selects, _value_like_part
        ),
        adjust=_as_integer,
    ),
    Row(
        "setitem",
        "copy_",
        (_X, _SRC),
        in_place=True,
        written=_COPY,
        watched=False,
        adjust=_as_whole,
    ),
    _row(
        "setitem",
        "fill_",
        (_X, _VALUE),
        _whole,
        _one_value,
        in_place=True,
        watched=False,
        adjust=_as_whole,
    ),
    _row(
        "setitem",
        "fill",
        (_X, _VALUE),
        _whole,
        _one_value,
        module="",
        watched=False,
        adjust=_as_whole,
    ),
    Row("setitem", "zero_", (_X,), in_place=True, adjust=_as_whole),
    _EMBEDDING,
    Row(
        "take",
        "embedding",
        (_WEIGHT, _INDICES, _PADDING, *_FOR_GRADIENTS),
        written=_EMBEDDING.spelling,
        adjust=_on_first_axis,
    ),
    _row("take", "take", (_X, _INDEX), _flat, _long, module=""),
    _row("take", "index_select", _BY_VECTOR, _int_or_long, *_POSITIONS),
    *_writes(
        "put",
        "put",
        (_X, _INDEX, replace(_SOURCE, leniency="flat"), _ACCUMULATE),
        _flat,
        _long,
        _value_like_index,
    ),
    *_writes("put", "index_copy", (*_BY_VECTOR, _SOURCE), _long, *_SLABS),
    *_writes(
        "put",
        "index_add",
        (*_BY_VECTOR, _SOURCE, option("alpha", "other", 1)),
        _int_or_long,
        *_SLABS,
        combine="accumulate",
    ),
    *_writes(
        "put",
        "index_reduce",
        (*_BY_VECTOR, _SOURCE, _NO_SUM, _INCLUDE_SELF),
        _index_reduce_takes,
        _int_or_long,
        *_SLABS,
    ),
    *_writes("put", "index_fill", (*_BY_VECTOR, _VALUE), _on_axis, _long, _vector, _one_value),
    _row("take_along_axis", "gather", (*_BY_LANES, option("sparse_grad", None, False)), *_LANES),
    _row(
        "take_along_axis",
        "take_along_dim",
        (_X, replace(_INDICES, leniency="flat"), replace(_DIM, default=None)),
        _long,
        lambda case: _on_axis(case) or _vector(case),
        module="",
    ),
    *_writes(
        "put_along_axis",
        "scatter",
        (*_BY_LANES, replace(_SRC, alias="value"), _OLD_REDUCE),
        _replaces,
        *_LANES,
        _number_or_like_index,
    ),
    *_writes(
        "put_along_axis", "scatter_add", (*_BY_LANES, _SRC), *_SCATTERED, combine="accumulate"
    ),
    *_writes(
        "put_along_axis", "scatter_reduce", (*_BY_LANES, _SRC, _REDUCE, _INCLUDE_SELF), *_SCATTERED
    ),
    _spelling("gather_nd", "[]", lambda c: c.x[c.index.unbind()], _has_coordinates),
    _put_at_coordinates("index_put_", in_place=True),
    _put_at_coordinates("index_put", in_place=False),
    _row("nonzero", "nonzero", (_X, option("as_tuple", "other", False))),
    _row("nonzero", "argwhere", (_X,), watched=False, one_in=4),
    _row("masked_select", "masked_select", (_X, _MASK), _not_bytes),
    *_writes("masked_fill", "masked_fill", (_X, _MASK, _VALUE), _mask, _one_value),
    _row(
        "masked_fill",
        "where",
        (
            Parameter("condition", "index"),
            Parameter("input", "value", None),
            Parameter("other", "x", None),
        ),
        _mask,
        _mask_fits_target,
        _tensor_value,
        _one_value,
        module="",
        adjust=_as_fill,
    ),
    *_writes("masked_scatter", "masked_scatter", (_X, _MASK, _SOURCE), _mask, _tensor_value),
    _row("tile", "tile", (_X, Parameter("*dims", "sizes"))),
    _row(
        "tile",
        "repeat",
        (_X, Parameter("*repeats", "sizes")),
        lambda case: len(case.sizes) >= len(case.x.shape),
    ),
    _REPEAT_INTERLEAVE,
    _REPEAT_INTERLEAVE.spelling.varied("with output_size", fit=_sized_repeat).sampled(2),
    _row(
        "roll",
        "roll",
        (_X, Parameter("shifts", "size"), Parameter("dims", "axes", None, omit_default=True)),
    ),
    _row(
        "one_hot",
        "one_hot",
        (_X, Parameter("num_classes", "size", -1, leniency="inferred depth")),
        _labels,
        module="nn.functional",
    ),
    _spelling("one_hot_select", "one_hot", _select_by_one_hot, _long, _floats),
    _spelling("one_hot_map", "one_hot", _map_over_one_hot, _labels),
)
