"""How torch spells each operation. Each domain is the one that torch documents."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from indexspec.adapters.spelling import (
    BRACKETS,
    Call,
    Spelling,
    fitting,
    has_axis,
    index_of,
    is_number,
    same_lanes,
    taken_shape,
    value_shape,
)
from indexspec.model.case import Array, Case, Jvp, Slice
from indexspec.model.contents import contents
from indexspec.model.keys import WHOLE, own_axis
from indexspec.model.operations import REDUCTIONS, Combine, Op

Domain = Callable[[Case], bool]


def _all(*domains: Domain) -> Domain:
    """The intersection of the domains. A comparison with eager mode asks only for `_FORMS`."""

    def within(case: Case) -> bool:
        asked = [domain for domain in domains if domain in _FORMS] if case.beside_eager else domains
        return case.mode is None and _beside_x(case) and all(domain(case) for domain in asked)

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


def _flat(case: Case) -> bool:
    return case.axis is None


def _replaces(case: Case) -> bool:
    return case.combine == "replace"


def _accumulates(case: Case) -> bool:
    return case.combine == "accumulate"


def _tensor_value(case: Case) -> bool:
    value = case.value
    return isinstance(value, Array) and value.place == "device" and value.dtype == case.x.dtype


def _one_value(case: Case) -> bool:
    return is_number(case.value) or (_tensor_value(case) and value_shape(case) == ())


def _value_like_index(case: Case) -> bool:
    return _tensor_value(case) and value_shape(case) == index_of(case).shape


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


def _read(op: Op, name: str, call: Callable[[Call], Any], *domains: Domain) -> Spelling:
    return Spelling(op, name, call, _all(*domains))


def _writes(
    op: Op, name: str, arguments: Callable[[Call], tuple[Any, ...]], *domains: Domain
) -> tuple[Spelling, Spelling]:
    """Two spellings: the method in place, and the one without `_` that returns a new tensor."""

    def method(spelled: str) -> Callable[[Call], Any]:
        return lambda call: getattr(call.x, spelled)(*arguments(call))

    fits = (_mask_fits_target,) if name.startswith("masked") else ()
    return (
        Spelling(op, f"{name}_", method(f"{name}_"), _all(*domains), in_place=True),
        Spelling(op, name, method(name), _all(*domains, *fits)),
    )


def _reductions(
    op: Op, name: str, combines: tuple[Combine, ...], *domains: Domain
) -> list[Spelling]:
    def method(spelled: str) -> Callable[[Call], Any]:
        return lambda c: getattr(c.x, spelled)(
            *_along(c), REDUCE[c.case.combine], include_self=c.case.include_self
        )

    return [
        replace(spelling, call=method(spelling.name), combines=combines, excludes_self=True)
        for spelling in _writes(op, name, _along, *domains)
    ]


def _along(call: Call) -> tuple[Any, ...]:
    return call.case.axis, call.index, call.value


def _put(indices: Callable[[Call], Any]) -> Callable[[Call], tuple[Any, ...]]:
    return lambda call: (indices(call), call.value, *([True] if _accumulates(call.case) else []))


REDUCE = {"accumulate": "sum", "multiply": "prod", "min": "amin", "max": "amax", "mean": "mean"}
# Without these a call cannot be written at all, or says another operation.
_FORMS = (_flat, _on_axis, _replaces, _accumulates, _tensors_only, _has_coordinates, _on_rows)
_FORMS += (_selects, _slices, _whole, _labels, has_axis, same_lanes, _tensors_and_colons)  # type: ignore[assignment]
_POSITIONS = (_vector, _not_from_the_end)
# gather and scatter do not broadcast: a shorter index means fewer lanes to them.
_LANES = (_long, same_lanes, _not_from_the_end)

TABLE: tuple[Spelling, ...] = (
    *BRACKETS,
    *_writes(
        "setitem",
        "index_put",
        _put(lambda c: c.entries),
        lambda case: _replaces(case) or _accumulates(case),
        _tensors_only,
        _tensor_value,
    ),
    _read(
        "setitem",
        "aten.index_put",
        _aten_index_put,
        _replaces,
        _tensors_and_colons,
        _tensor_value,
        _one_value,
    ),
    _read("setitem", "slice_scatter", _slice_scatter, _replaces, _slices, _value_like_part),
    _read(
        "setitem",
        "select_scatter",
        lambda c: c.x.select_scatter(c.value, len(c.entries) - 1, c.entries[-1]),
        _replaces,
        _selects,
        _value_like_part,
    ),
    Spelling(
        "setitem",
        "copy_",
        lambda c: c.x.copy_(c.value),
        _all(
            _replaces,
            _whole,
            _tensor_value,
            lambda case: len(value_shape(case) or ()) <= len(case.x.shape),
        ),
        in_place=True,
    ),
    _read(
        "take",
        "embedding",
        lambda c: c.lib.nn.functional.embedding(c.index, c.x),
        _on_rows,
        _int_or_long,
        _not_from_the_end,
    ),
    _read("take", "take", lambda c: c.lib.take(c.x, c.index), _flat, _long),
    _read(
        "take",
        "index_select",
        lambda c: c.x.index_select(c.case.axis, c.index),
        has_axis,
        _int_or_long,
        *_POSITIONS,
    ),
    *_writes("put", "put", _put(lambda c: c.index), _flat, _long, _value_like_index),
    *_writes(
        "put", "index_copy", _along, _replaces, has_axis, _long, *_POSITIONS, _value_like_selection
    ),
    *_writes(
        "put",
        "index_add",
        _along,
        _accumulates,
        has_axis,
        _int_or_long,
        *_POSITIONS,
        _value_like_selection,
    ),
    *_reductions(
        "put",
        "index_reduce",
        REDUCTIONS[1:],
        _index_reduce_takes,
        has_axis,
        _int_or_long,
        *_POSITIONS,
        _value_like_selection,
    ),
    *_writes("put", "index_fill", _along, _replaces, _on_axis, _long, _vector, _one_value),
    _read("take_along_axis", "gather", lambda c: c.x.gather(c.case.axis, c.index), *_LANES),
    _read(
        "take_along_axis",
        "take_along_dim",
        lambda c: c.lib.take_along_dim(c.x, c.index, c.case.axis),
        _long,
        lambda case: _on_axis(case) or _vector(case),
    ),
    *_writes(
        "put_along_axis",
        "scatter",
        _along,
        _replaces,
        *_LANES,
        lambda case: is_number(case.value) or _value_like_index(case),
    ),
    *_writes("put_along_axis", "scatter_add", _along, _accumulates, *_LANES, _value_like_index),
    *_reductions("put_along_axis", "scatter_reduce", REDUCTIONS, *_LANES, _value_like_index),
    _read("gather_nd", "[]", lambda c: c.x[c.index.unbind()], _has_coordinates),
    *_writes(
        "scatter_nd", "index_put", _put(lambda c: c.index.unbind()), _has_coordinates, _tensor_value
    ),
    _read("nonzero", "nonzero", lambda c: c.x.nonzero()),
    _read(
        "masked_select",
        "masked_select",
        lambda c: c.x.masked_select(c.index),
        lambda case: index_of(case).place == "device" and index_of(case).dtype != "uint8",
    ),
    *_writes("masked_fill", "masked_fill", lambda c: (c.index, c.value), _mask, _one_value),
    _read(
        "masked_fill",
        "where",
        lambda c: c.lib.where(c.index, c.value, c.x),
        _mask,
        _mask_fits_target,
        _tensor_value,
        _one_value,
    ),
    *_writes(
        "masked_scatter", "masked_scatter", lambda c: (c.index, c.value), _mask, _tensor_value
    ),
    _read("tile", "tile", lambda c: c.x.tile(c.case.sizes)),
    _read(
        "tile",
        "repeat",
        lambda c: c.x.repeat(c.case.sizes),
        lambda case: len(case.sizes) >= len(case.x.shape),
    ),
    _read(
        "repeat",
        "repeat_interleave",
        lambda c: c.x.repeat_interleave(c.index, dim=c.case.axis),
        _counts,
    ),
    fitting("repeat", "repeat_interleave with output_size", _sized_repeat, _all(_counts))
    .as_variant()
    .sampled(2),
    _read("one_hot", "one_hot", lambda c: _one_hot(c, c.x, c.case.sizes[0]), _labels),
    _read(
        "one_hot_select",
        "one_hot",
        _select_by_one_hot,
        _long,
        lambda case: case.x.dtype in ("float32", "float64"),
    ),
    _read("one_hot_map", "one_hot", _map_over_one_hot, _labels),
)
