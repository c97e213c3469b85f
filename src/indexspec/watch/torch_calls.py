"""torch's spellings, read backwards: from a call's arguments to the operation that it is.

Parameters have torch's names, since programs pass them by keyword.
"""

from functools import partial
from typing import Any

from indexspec.adapters.pytorch.spellings import REDUCE
from indexspec.adapters.pytorch.variants import TRACEABLE
from indexspec.model.operations import OPERATIONS, Combine, Op
from indexspec.watch.calls import (
    OTHER_ARGUMENTS,
    ProgramCall,
    Translate,
    Unchecked,
    reading,
    subscript,
)

_COMBINES: dict[str, Any] = {name: combine for combine, name in REDUCE.items()}
_VARIANTS = {spelling.name for spelling in TRACEABLE}


def _brackets(op: Op, x: Any, key: Any, *value: Any) -> ProgramCall:
    return subscript(op, "[]", x, key, value=value[0] if value else None, in_place=bool(value))


def _lanes(array: Any, index: Any, dim: int | None = None) -> Any:
    """The part of a longer operand that the index covers: all that gather and scatter use."""
    if getattr(array, "ndim", None) != index.ndim:
        return array
    for axis, length in enumerate(index.shape):
        if length < array.shape[axis] and dim not in (axis, axis - index.ndim):
            array = array.detach().narrow(axis, 0, length)
    return array


def _sizes(given: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(given[0]) if len(given) == 1 and isinstance(given[0], tuple | list) else given


def _gather(input: Any, dim: Any, index: Any, *, sparse_grad: bool = False) -> ProgramCall:
    return ProgramCall("take_along_axis", "gather", _lanes(input, index, dim), (index,), axis=dim)


def _nonzero(input: Any, *, as_tuple: bool = False) -> ProgramCall:
    if as_tuple and not input.ndim:
        raise Unchecked(OTHER_ARGUMENTS)
    return ProgramCall("nonzero", "nonzero", input)


def _where(condition: Any, input: Any = None, other: Any = None, **rest: Any) -> ProgramCall | None:
    """The call as masked_fill, if it has one value of the other's dtype; otherwise None."""
    one_value = getattr(input, "ndim", None) == 0 and hasattr(other, "ndim")
    if rest or not one_value or input.dtype != other.dtype or condition.ndim > other.ndim:
        return None
    return ProgramCall("masked_fill", "where", other, (condition,), input)


def _tile(input: Any, *sizes: Any, dims: Any = None) -> ProgramCall:
    return ProgramCall("tile", "tile", input, sizes=_sizes(sizes or (dims,)))


def _repeat(input: Any, *sizes: Any, repeats: Any = None) -> ProgramCall:
    return ProgramCall("tile", "repeat", input, sizes=_sizes(sizes or (repeats,)))


def _one_hot(input: Any, num_classes: Any = -1) -> ProgramCall:
    if num_classes == -1 and input.numel():
        num_classes = int(input.max()) + 1
    return ProgramCall("one_hot", "one_hot", input, sizes=(num_classes,))


def _index_put(input: Any, indices: Any, values: Any, accumulate: bool = False) -> ProgramCall:
    if not isinstance(indices, tuple | list):
        raise Unchecked(OTHER_ARGUMENTS)
    combine: Combine = "accumulate" if accumulate else "replace"
    return ProgramCall("setitem", "", input, tuple(indices), values, combine=combine)


def _index_add(input: Any, dim: Any, index: Any, source: Any, *, alpha: Any = 1) -> ProgramCall:
    if alpha != 1:
        raise Unchecked(OTHER_ARGUMENTS)
    return ProgramCall("put", "", input, (index,), source, dim, combine="accumulate")


def _scatter(input: Any, dim: Any, index: Any, src: Any = None, value: Any = None) -> ProgramCall:
    written = value if src is None else _lanes(src, index)
    return ProgramCall("put_along_axis", "", input, (index,), written, dim)


def _scatter_add(input: Any, dim: Any, index: Any, src: Any) -> ProgramCall:
    written = _lanes(src, index)
    return ProgramCall("put_along_axis", "", input, (index,), written, dim, combine="accumulate")


def _reduced(call: ProgramCall, reduce: Any, include_self: bool) -> ProgramCall:
    if reduce not in _COMBINES:
        raise Unchecked(OTHER_ARGUMENTS)
    call.combine, call.include_self = _COMBINES[reduce], include_self
    return call


def _scatter_reduce(
    input: Any, dim: Any, index: Any, src: Any, reduce: Any, *, include_self: bool = True
) -> ProgramCall:
    return _reduced(_scatter(input, dim, index, src), reduce, include_self)


def _index_reduce(
    input: Any, dim: Any, index: Any, source: Any, reduce: Any, *, include_self: bool = True
) -> ProgramCall:
    return _reduced(_index_add(input, dim, index, source), reduce, include_self)


def _on_axis(input: Any, dim: int, entry: Any, src: Any) -> ProgramCall:
    if not -input.ndim <= dim < input.ndim:
        raise Unchecked(OTHER_ARGUMENTS)
    return ProgramCall("setitem", "", input, (*[slice(None)] * (dim % input.ndim), entry), src)


def _slice_scatter(
    input: Any, src: Any, dim: Any = 0, start: Any = None, end: Any = None, step: Any = 1
) -> ProgramCall:
    return _on_axis(input, dim, slice(start, end, step), src)


def _select_scatter(input: Any, src: Any, dim: Any, index: Any) -> ProgramCall:
    return _on_axis(input, dim, index, src)


def _embedding(weight: Any, indices: Any, *for_gradients: Any, **named: Any) -> ProgramCall:
    """What `nn.Embedding` and `functional.embedding` call, after any `max_norm`."""
    return ProgramCall("take", "embedding", weight, (indices,), axis=0)


def _spelled(name: str, translate: Translate, /, *args: Any, **kwargs: Any) -> ProgramCall | None:
    out = kwargs.pop("out", None)
    request = translate(*args, **kwargs)
    assert request
    request.spelling, request.in_place = name, name.endswith("_")
    if out is not None and OPERATIONS[request.op].moves:
        request.out = out
        if f"{name} with out" in _VARIANTS:
            request.spelling += " with out"
    if kwargs.get("output_size") is not None:
        request.spelling += " with output_size"
    return request


_NEVER_IN_PLACE: dict[str, Translate] = {
    "take": reading("take", input="x", index="index"),
    "index_select": reading("take", input="x", dim="axis", index="index"),
    "gather": _gather,
    "take_along_dim": reading("take_along_axis", input="x", indices="index", dim="axis"),
    "nonzero": _nonzero,
    "masked_select": reading("masked_select", input="x", mask="index"),
    "tile": _tile,
    "repeat_interleave": reading("repeat", input="x", repeats="index", dim="axis", output_size=""),
    "slice_scatter": _slice_scatter,
    "select_scatter": _select_scatter,
}
_WRITES: dict[str, Translate] = {
    "index_put": _index_put,
    "put": reading("put", input="x", index="index", source="value", accumulate="accumulate"),
    "index_copy": reading("put", input="x", dim="axis", index="index", source="value"),
    "index_add": _index_add,
    "index_fill": reading("put", input="x", dim="axis", index="index", value="value"),
    "scatter": _scatter,
    "scatter_add": _scatter_add,
    "scatter_reduce": _scatter_reduce,
    "index_reduce": _index_reduce,
    "masked_fill": reading("masked_fill", input="x", mask="index", value="value"),
    "masked_scatter": reading("masked_scatter", input="x", mask="index", source="value"),
}
_FUNCTIONS_AND_METHODS: dict[str, Translate] = {
    name: partial(_spelled, name, translate)
    for name, translate in {
        **_NEVER_IN_PLACE,
        **_WRITES,
        **{f"{write}_": translate for write, translate in _WRITES.items()},
    }.items()
}

FUNCTIONS: dict[str, Translate] = {
    **_FUNCTIONS_AND_METHODS,
    "where": _where,
    "embedding": _embedding,
}
FUNCTIONAL: dict[str, Translate] = {"one_hot": _one_hot}
METHODS: dict[str, Translate] = {
    **_FUNCTIONS_AND_METHODS,
    "repeat": _repeat,
    "__getitem__": partial(_brackets, "getitem"),
    "__setitem__": partial(_brackets, "setitem"),
}
