"""How torch spells each operation. Each domain is the one that torch documents."""

from collections.abc import Callable
from typing import Any

from indexspec.adapters.spelling import (
    BRACKETS,
    Call,
    Spelling,
    has_axis,
    index_of,
    is_number,
    same_lanes,
    value_shape,
)
from indexspec.model.case import Array, Case
from indexspec.model.contents import contents
from indexspec.model.operations import Op

Domain = Callable[[Case], bool]


def _all(*domains: Domain) -> Domain:
    return lambda case: case.mode is None and all(domain(case) for domain in domains)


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
    if not (has_axis(case) and _tensor_value(case)):
        return False
    shape = list(case.x.shape)
    shape[case.axis or 0] = index_of(case).size
    return value_shape(case) == tuple(shape)


def _tensors_only(case: Case) -> bool:
    return bool(case.key) and all(
        isinstance(entry, Array) and entry.place in ("device", "host") for entry in case.key
    )


def _has_coordinates(case: Case) -> bool:
    """torch has no gather_nd. Its idiom needs rows that are arrays: 0-d ones act as integers."""
    shape = index_of(case).shape
    return _int_or_long(case) and len(shape) > 1 and shape[0] > 0


def _mask_fits_target(case: Case) -> bool:
    """Out of place, torch broadcasts the target to the mask as well."""
    mask, shape = index_of(case).shape, case.x.shape
    pairs = zip(reversed(mask), reversed(shape), strict=False)
    return len(mask) <= len(shape) and all(own in (1, length) for own, length in pairs)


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
    """A method in place, and its twin without the underscore that returns a new tensor."""

    def method(spelled: str) -> Callable[[Call], Any]:
        return lambda call: getattr(call.x, spelled)(*arguments(call))

    fits = (_mask_fits_target,) if name.startswith("masked") else ()
    return (
        Spelling(op, f"{name}_", method(f"{name}_"), _all(*domains), in_place=True),
        Spelling(op, name, method(name), _all(*domains, *fits)),
    )


def _along(call: Call) -> tuple[Any, ...]:
    return call.case.axis, call.index, call.value


def _put(indices: Callable[[Call], Any]) -> Callable[[Call], tuple[Any, ...]]:
    return lambda call: (indices(call), call.value, *([True] if _accumulates(call.case) else []))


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
    *_writes("put", "index_copy", _along, _replaces, _long, _value_like_selection, *_POSITIONS),
    *_writes(
        "put", "index_add", _along, _accumulates, _int_or_long, _value_like_selection, *_POSITIONS
    ),
    *_writes("put", "index_fill", _along, _replaces, _on_axis, _long, _vector, _one_value),
    _read("take_along_axis", "gather", lambda c: c.x.gather(c.case.axis, c.index), *_LANES),
    _read(
        "take_along_axis",
        "take_along_dim",
        lambda c: c.lib.take_along_dim(c.x, c.index, c.case.axis),
        _long,
        _not_from_the_end,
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
