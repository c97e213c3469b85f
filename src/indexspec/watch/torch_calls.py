"""torch's spellings, read backwards: from a call's arguments to the operation that it is.

Parameters have torch's names, since programs pass them by keyword.
"""

from functools import partial
from typing import Any

from indexspec.model.operations import Combine, Op
from indexspec.watch.calls import (
    OTHER_ARGUMENTS,
    ProgramCall,
    Translate,
    Unchecked,
    reading,
    subscript,
)


def _brackets(op: Op, x: Any, key: Any, *value: Any) -> ProgramCall:
    return subscript(op, "[]", x, key, value=value[0] if value else None, in_place=bool(value))


def _lanes(array: Any, index: Any, dim: int | None = None) -> Any:
    """gather and scatter use as much of a longer operand as the index covers."""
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
    """It is masked_fill with one value of the other's dtype, and otherwise not indexing."""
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


def _spelled(name: str, translate: Translate, /, *args: Any, **kwargs: Any) -> ProgramCall | None:
    request = translate(*args, **kwargs)
    assert request
    request.spelling, request.in_place = name, name.endswith("_")
    return request


_READS: dict[str, Translate] = {
    "take": reading("take", input="x", index="index"),
    "index_select": reading("take", input="x", dim="axis", index="index"),
    "gather": _gather,
    "take_along_dim": reading("take_along_axis", input="x", indices="index", dim="axis"),
    "nonzero": _nonzero,
    "masked_select": reading("masked_select", input="x", mask="index"),
    "tile": _tile,
    "repeat_interleave": reading("repeat", input="x", repeats="index", dim="axis", output_size=""),
}
_WRITES: dict[str, Translate] = {
    "index_put": _index_put,
    "put": reading("put", input="x", index="index", source="value", accumulate="accumulate"),
    "index_copy": reading("put", input="x", dim="axis", index="index", source="value"),
    "index_add": _index_add,
    "index_fill": reading("put", input="x", dim="axis", index="index", value="value"),
    "scatter": _scatter,
    "scatter_add": _scatter_add,
    "masked_fill": reading("masked_fill", input="x", mask="index", value="value"),
    "masked_scatter": reading("masked_scatter", input="x", mask="index", source="value"),
}
_EITHER: dict[str, Translate] = {
    name: partial(_spelled, name, translate)
    for name, translate in {**_READS, **_WRITES, **{f"{n}_": t for n, t in _WRITES.items()}}.items()
}

FUNCTIONS: dict[str, Translate] = {**_EITHER, "where": _where}
FUNCTIONAL: dict[str, Translate] = {"one_hot": _one_hot}
METHODS: dict[str, Translate] = {
    **_EITHER,
    "repeat": _repeat,
    "__getitem__": partial(_brackets, "getitem"),
    "__setitem__": partial(_brackets, "setitem"),
}
