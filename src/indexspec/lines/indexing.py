"""The rows that index: each library's own call, as the operation of the notation that it equals."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from msgspec.structs import replace

from indexspec.lines.arithmetic import binary, cast, elementwise
from indexspec.lines.explanation import BUILT
from indexspec.lines.table import dtype_of, row
from indexspec.lines.values import (
    Tensor,
    Work,
    axis_of,
    holding,
    integer,
    integers,
    number,
)
from indexspec.model import limits
from indexspec.model.case import Array, Entry, Slice, ViewOf, one_call
from indexspec.model.dtypes import kind
from indexspec.model.errors import InputError, unknown
from indexspec.model.notation.calls import listed_value
from indexspec.model.operations import KEYED, Combine, Mode, Op

T = TypeVar("T")
_WHOLE = slice(None)

_PLAIN: dict[object, Mode | None] = dict.fromkeys([None, "raise", "promise_in_bounds"])
_READ_MODES: dict[object, Mode | None] = {**_PLAIN, "clip": "clamp", "clamp": "clamp"}
_WRITE_MODES: dict[object, Mode | None] = {**_READ_MODES, "drop": "drop", "fill": "drop"}
_READ_MODES |= {"fill": "fill", "drop": "fill"}
_TAKE_MODES: dict[object, Mode | None] = {**_READ_MODES, "clip": "clip", "wrap": "wrap"}
_PUT_MODES: dict[object, Mode | None] = {**_WRITE_MODES, "clip": "clip", "wrap": "wrap"}
_REDUCTIONS: dict[object, Combine] = {
    **dict.fromkeys([None, "set"], "replace"),
    **dict.fromkeys(["sum", "add"], "accumulate"),
    **dict.fromkeys(["prod", "multiply", "mul"], "multiply"),
    **dict.fromkeys(["amax", "max", "maximum"], "max"),
    **dict.fromkeys(["amin", "min", "minimum"], "min"),
    "mean": "mean",
    "augment": "augment",
}


def _word(what: str, words: Mapping[object, T], given: object) -> T:
    if not isinstance(given, str | None) or given not in words:
        shown = given if isinstance(given, str) else "..."
        raise InputError(unknown(what, shown, (word for word in words if isinstance(word, str))))
    return words[given]


def _bound(value: object) -> Any:
    bound = None if value is None else number(value)
    if isinstance(bound, complex) or not abs(bound or 0) < float("inf"):
        raise InputError("a slice bound is a finite number or None")
    return int(bound) if isinstance(bound, bool) else bound


def _entry(work: Work, given: object) -> Entry:
    if given is None or type(given) is int:
        return given
    if given is Ellipsis:
        return "..."
    if isinstance(given, slice):
        return Slice(_bound(given.start), _bound(given.stop), _bound(given.step))
    if isinstance(given, str):
        raise InputError("a string indexes a dict or a table, and not an array")
    index = work.tensor(given)
    return index.array if index.dtype != bool else replace(index.array, values=_truths(index))


def _truths(mask: Tensor) -> Any:
    """How much a mask selects depends on its values, so none may stand in."""
    return mask.array.values if mask.known else mask.values


def _value(work: Work, x: Tensor, given: object) -> Array | ViewOf:
    value = work.tensor(given)
    if value is x:
        return ViewOf()
    if value.call and value.call.source is x and value.call.case.op == "getitem":
        key = value.call.case.key
        if len(basic := tuple(e for e in key if not isinstance(e, Array | ViewOf))) == len(key):
            return ViewOf(basic)
    return listed_value(value.array, x.array) if isinstance(given, list | tuple) else value.array


def _call(work: Work, op: Op, x: Any, *key: Any, value: Any = None, **fields: Any) -> Tensor:
    source = work.tensor(x)
    array = (
        replace(source.array, place="device") if source.array.place == "python" else source.array
    )
    case = one_call(op, array, tuple(_entry(work, entry) for entry in key), **fields)
    if not case.operation.brackets and not all(isinstance(e, int | Array) for e in case.key):
        raise InputError("this function takes an array or an integer as its index")
    if case.writes:
        case = case.changed(value=_value(work, source, value))
    if case.axis is not None:
        case = case.changed(axis=integer(case.axis))
    return work.index(source, case, *key, value)


@dataclass(frozen=True)
class Indexer:
    x: Tensor
    name: str


def _brackets(work: Work, op: Op, x: Any, key: Any, **fields: Any) -> Tensor:
    if isinstance(x, Indexer):
        reads, writes = KEYED[x.name]
        x, op = x.x, writes if op == "setitem" else reads
    entries = key if isinstance(key, tuple) else (key,)
    limits.within("the number of entries in a key", len(entries), 4 * limits.RANK)
    if isinstance(key, list) and any(entry is None or isinstance(entry, slice) for entry in key):
        raise InputError("a list of slices is no key; write tuple(...) around it")
    return _call(work, op, x, *entries, tupled=entries is key and len(key) == 1, **fields)


def read(work: Work, x: Any, key: Any) -> Tensor:
    return _brackets(work, "getitem", x, key)


def write(work: Work, x: Any, key: Any, value: Any, combine: Combine = "replace") -> Tensor:
    return _brackets(work, "setitem", x, key, value=value, combine=combine)


def augment(work: Work, x: Any, key: Any, operator: ast.operator, value: Any) -> Tensor:
    """x after `x[key] op= value`: a read, the operator, and a write. Only `+=` has a clause."""
    if isinstance(operator, ast.Add):
        return write(work, x, key, value, "augment")
    old = read(work, x, key)
    new = binary(work, operator, old, value)
    if "biufc".index(kind(new.dtype).replace("u", "i")) > "biufc".index(kind(old.dtype)):
        raise InputError(
            f"this gives {new.dtype}, which cannot be put back into {old.dtype} in place; "
            "give the array another dtype, as in --dtype float32"
        )
    work.calls.pop()
    work.note("An augmented assignment reads the selection, computes, and then writes it back.")
    return write(work, x, key, cast(work, new, old.dtype))


def _filled(work: Work, result: Tensor, fill: object) -> Tensor:
    """The specification fixes what a stray position is filled with; jax lets a caller choose."""
    assert result.call is not None
    selected = result.call.told.selection
    if fill is None or selected is None or (stray := selected.stray) is None:
        return result
    filled = elementwise(work, np.where, holding(stray), fill, result)
    return cast(work, filled, result.dtype)


@row("at.get", indexing=True)
def _get(work: Work, x: Any, key: Any, *, mode: Any = None, fill_value: Any = None) -> Tensor:
    chosen = _word("mode", _READ_MODES, mode)
    return _filled(work, _brackets(work, "getitem", x, key, mode=chosen), fill_value)


def _updating(combine: Combine) -> Callable[..., Tensor]:
    def update(work: Work, x: Any, key: Any, value: Any, *, mode: Any = None) -> Tensor:
        chosen = _word("mode", _WRITE_MODES, mode)
        return _brackets(work, "setitem", x, key, value=value, combine=combine, mode=chosen)

    return update


for _name, _combine in _REDUCTIONS.items():
    if _name:  # jax's and MLX's `x.at[key].add(v)`, and NumPy's `np.add.at(x, key, v)`
        row(f"at.{_name}", indexing=True)(_updating(_combine))


@row("at.subtract", indexing=True)
def _subtract(work: Work, x: Any, key: Any, value: Any, *, mode: Any = None) -> Tensor:
    return _updating("accumulate")(work, x, key, binary(work, ast.Sub(), 0, value), mode=mode)


@row("at.divide", indexing=True)
def _divide(work: Work, x: Any, key: Any, value: Any, *, mode: Any = None) -> Tensor:
    work.note("The division is read as a multiplication by the reciprocal, which can round apart.")
    return _updating("multiply")(work, x, key, binary(work, ast.Div(), 1, value), mode=mode)


@row("take", indexing=True)
def _take(
    work: Work, x: Any, indices: Any, axis: Any = None, *, mode: Any = None, fill_value: Any = None
) -> Tensor:
    chosen = _word("mode", _TAKE_MODES, mode)
    return _filled(work, _call(work, "take", x, indices, axis=axis, mode=chosen), fill_value)


@row("index_select", indexing=True)
def _index_select(work: Work, x: Any, axis: Any, indices: Any) -> Tensor:
    return _call(work, "take", x, _vector(work, indices), axis=axis)


def _vector(work: Work, indices: Any) -> Tensor:
    if (index := work.tensor(indices)).ndim > 1:
        raise InputError(f"torch takes a vector as this index, not shape {index.shape}")
    return index if index.ndim else work.viewed(np.atleast_1d, index)


@row("embedding", indexing=True)
def _embedding(work: Work, x: Any, weight: Any, padding_idx: Any = None) -> Tensor:
    return _call(work, "take", weight, x, axis=0)


@row("take_along_axis", indexing=True)
def _take_along_axis(work: Work, x: Any, indices: Any, axis: Any = -1, mode: Any = None) -> Tensor:
    chosen = _word("mode", _READ_MODES, mode)
    return _call(work, "take_along_axis", x, indices, axis=axis, mode=chosen)


@row("take_along_dim", indexing=True)
def _take_along_dim(work: Work, x: Any, indices: Any, axis: Any = None) -> Tensor:
    index = work.viewed(lambda values: values.reshape(-1), indices) if axis is None else indices
    return _call(work, "take_along_axis", x, index, axis=axis)


def _lanes(work: Work, x: Tensor, axis: Any, index: Tensor) -> tuple[Tensor, ...] | None:
    """A key for the first lanes, all that torch reaches with an index shorter than x; or None."""
    if index.ndim != x.ndim or not -x.ndim <= integer(axis) < x.ndim:
        return None
    others = [other for other in range(x.ndim) if other != axis_of(x, axis)]
    if any(index.shape[other] > x.shape[other] for other in others):
        raise InputError(
            f"torch refuses an index of shape {index.shape} for {x.shape}: it does not broadcast "
            "here, as take_along_axis(x, indices, axis) does"
        )
    if all(index.shape[other] == x.shape[other] for other in others):
        return None
    limits.within("the index's longest axis", max(index.shape), 2**20)
    lanes = np.ix_(*map(np.arange, index.shape))
    return tuple(holding(lanes[other]) if other in others else index for other in range(x.ndim))


@row("gather", indexing=True)
def _gather(work: Work, x: Any, axis: Any, indices: Any) -> Tensor:
    if key := _lanes(work, work.tensor(x), axis, work.tensor(indices)):
        return read(work, x, key)
    return _call(work, "take_along_axis", x, indices, axis=axis)


@row("scatter scatter_reduce", indexing=True)
def _scatter(
    work: Work,
    x: Any,
    axis: Any,
    indices: Any,
    value: Any,
    reduce: Any = None,
    *,
    include_self: Any = True,
) -> Tensor:
    index, shape = work.tensor(indices), work.tensor(value).shape
    if len(shape) == index.ndim and shape != index.shape:
        if any(have < need for have, need in zip(shape, index.shape, strict=True)):
            raise InputError(f"torch refuses values of shape {shape} for an index of {index.shape}")
        value = work.viewed(lambda values: values[tuple(map(slice, index.shape))], value)
    fields = {"value": value, **_reducing(reduce, include_self)}
    if key := _lanes(work, work.tensor(x), axis, index):
        return _brackets(work, "setitem", x, key, **fields)
    return _call(work, "put_along_axis", x, index, axis=axis, **fields)


def _reducing(reduce: Any, include_self: Any) -> dict[str, Any]:
    combine = _word("reduction", _REDUCTIONS, reduce)
    return {"combine": combine, "include_self": bool(number(include_self)) or combine == "replace"}


@row("scatter_add", indexing=True)
def _scatter_add(work: Work, x: Any, axis: Any, indices: Any, value: Any) -> Tensor:
    return _scatter(work, x, axis, indices, value, "sum")


@row("put_along_axis", indexing=True)
def _put_along_axis(
    work: Work, x: Any, indices: Any, value: Any, axis: Any, inplace: Any = True, mode: Any = None
) -> Tensor:
    chosen = _word("mode", _WRITE_MODES, mode)
    return _call(work, "put_along_axis", x, indices, value=value, axis=axis, mode=chosen)


@row("index_copy index_fill index_reduce", indexing=True)
def _index_write(
    work: Work,
    x: Any,
    axis: Any,
    indices: Any,
    value: Any,
    reduce: Any = None,
    *,
    include_self: Any = True,
) -> Tensor:
    fields = _reducing(reduce, include_self)
    return _call(work, "put", x, _vector(work, indices), value=value, axis=axis, **fields)


@row("index_add", indexing=True)
def _index_add(work: Work, x: Any, axis: Any, indices: Any, value: Any, *, alpha: Any = 1) -> Any:
    scaled = value if number(alpha) == 1 else binary(work, ast.Mult(), work.tensor(value), alpha)
    return _index_write(work, x, axis, indices, scaled, "sum")


@row("index_put", indexing=True)
def _index_put(work: Work, x: Any, indices: Any, value: Any, accumulate: Any = False) -> Tensor:
    if not isinstance(indices, list | tuple):
        raise InputError("index_put takes a tuple of index arrays, as in x.index_put((i,), v)")
    key = tuple(_WHOLE if index is None else index for index in indices)
    return write(work, x, key, value, "accumulate" if number(accumulate) else "replace")


@row("put", indexing=True)
def _put(
    work: Work, x: Any, indices: Any, value: Any, mode: Any = None, *, inplace: Any = True
) -> Tensor:
    index, given = work.tensor(indices), work.tensor(value)
    if given.array.size > 1 and given.shape != index.shape:  # NumPy repeats what is too few
        value = holding(np.resize(given.values, index.values.shape))
    return _call(work, "put", x, index, value=value, mode=_word("mode", _PUT_MODES, mode))


@row("torch:put", indexing=True)
def _torch_put(work: Work, x: Any, indices: Any, value: Any, accumulate: Any = False) -> Tensor:
    shaped = work.viewed(lambda values: values.reshape(work.tensor(indices).shape), value)
    combine = "accumulate" if number(accumulate) else "replace"
    return _call(work, "put", x, indices, value=shaped, combine=combine)


@row("masked_select", indexing=True)
def _masked_select(work: Work, x: Any, mask: Any) -> Tensor:
    return _call(work, "masked_select", x, mask)


@row("masked_fill", indexing=True)
def _masked_fill(work: Work, x: Any, mask: Any, value: Any) -> Tensor:
    return _call(work, "masked_fill", x, mask, value=value)


@row("masked_scatter", indexing=True)
def _masked_scatter(work: Work, x: Any, mask: Any, value: Any) -> Tensor:
    return _call(work, "masked_scatter", x, mask, value=value)


@row("compress extract", indexing=True)
def _compress(work: Work, condition: Any, x: Any, axis: Any = None) -> Tensor:
    return _call(work, "take", x, holding(np.flatnonzero(work.tensor(condition).values)), axis=axis)


@row("argwhere", indexing=True)
def _argwhere(work: Work, x: Any, *, size: Any = None, fill_value: Any = None) -> Tensor:
    """The coordinates of nonzero elements, cut or padded to `size` of them as in jax."""
    source = work.tensor(x)
    found = _call(work, "nonzero", source if source.known else holding(source.values))
    if size is None:
        return found
    limits.within("the size", integer(size) * (source.ndim or 1), BUILT)
    padded = np.empty((integer(size), source.ndim), "int64")
    padded[...] = 0 if fill_value is None else integers(fill_value)
    padded[: found.shape[0]] = found.values[: len(padded)]
    return holding(padded)


@row("nonzero", indexing=True)
def _nonzero(
    work: Work, x: Any, *, as_tuple: Any = None, size: Any = None, fill_value: Any = None
) -> Tensor | tuple[Tensor, ...]:
    found = _argwhere(work, x, size=size, fill_value=fill_value)
    if as_tuple is None and work.dialect is None:
        work.note("nonzero is read as NumPy's, which gives a tuple; --profile torch reads torch's.")
    if number(work.dialect != "torch" if as_tuple is None else as_tuple):
        return tuple(map(holding, found.values.T))
    return found


@row("flatnonzero", indexing=True)
def _flatnonzero(work: Work, x: Any, *, size: Any = None, fill_value: Any = None) -> Tensor:
    flat = work.viewed(lambda values: values.reshape(-1), x)
    return holding(_argwhere(work, flat, size=size, fill_value=fill_value).values[:, 0])


@row("where")
def _where(work: Work, condition: Any, x: Any = None, y: Any = None) -> Any:
    if x is None and y is None:
        return _nonzero(work, condition, as_tuple=True)
    return elementwise(work, np.where, condition, x, y)


@row("tile torch:repeat", indexing=True)
def _tile(work: Work, x: Any, *counts: Any, reps: Any = None) -> Tensor:
    return _call(work, "tile", x, sizes=integers(*counts) if reps is None else integers(reps))


@row("repeat repeat_interleave", indexing=True)
def _repeat(work: Work, x: Any, repeats: Any, axis: Any = None) -> Tensor:
    counts = holding(repeats.values) if isinstance(repeats, Tensor) else repeats
    return _call(work, "repeat", x, counts, axis=axis)


@row("one_hot", indexing=True)
def _one_hot(work: Work, x: Any, depth: Any = -1, *, dtype: Any = None) -> Tensor:
    if (classes := integer(depth)) == -1:
        classes = int(work.tensor(x).values.max()) + 1
    result = _call(work, "one_hot", x, sizes=(classes,))
    return result if dtype is None else cast(work, result, dtype_of(dtype))


def _on_axis(work: Work, x: Any, axis: Any, entry: object) -> tuple[object, ...]:
    return (*[_WHOLE] * axis_of(work.tensor(x), axis), entry)


@row("select", indexing=True)
def _select(work: Work, x: Any, axis: Any, indices: Any) -> Tensor:
    return read(work, x, _on_axis(work, x, axis, integer(indices)))


def _window(total: int, start: Any, length: Any, clamps: bool) -> slice:
    first, count = integer(start), integer(length)
    if first < 0:
        first += total
    first = max(0, min(first, total - count)) if clamps else first
    if not 0 <= first <= first + count <= total:
        raise InputError(f"{count} elements from {first} on do not lie within a length of {total}")
    return slice(first, first + count)


@row("narrow", indexing=True)
def _narrow(work: Work, x: Any, axis: Any, start: Any, length: Any) -> Tensor:
    total = work.tensor(x).shape[axis_of(work.tensor(x), axis)]
    return read(work, x, _on_axis(work, x, axis, _window(total, start, length, False)))


@row("dynamic_slice_in_dim", indexing=True)
def _dynamic_in_dim(work: Work, x: Any, start: Any, length: Any, axis: Any = 0) -> Tensor:
    total = work.tensor(x).shape[axis_of(work.tensor(x), axis)]
    return read(work, x, _on_axis(work, x, axis, _window(total, start, length, True)))


@row("slice_in_dim", indexing=True)
def _slice_in_dim(work: Work, x: Any, start: Any, stop: Any, stride: Any = 1, axis: Any = 0) -> Any:
    return read(work, x, _on_axis(work, x, axis, slice(start, stop, stride)))


def _windows(x: Tensor, start: Any, lengths: Any) -> tuple[slice, ...]:
    starts, counts = integers(start), integers(lengths)
    if not len(starts) == len(counts) == x.ndim:
        raise InputError(f"an array of shape {x.shape} needs {x.ndim} starts and lengths")
    return tuple(map(partial(_window, clamps=True), x.shape, starts, counts))


@row("dynamic_slice", indexing=True)
def _dynamic_slice(work: Work, x: Any, start: Any, length: Any) -> Tensor:
    return read(work, x, _windows(work.tensor(x), start, length))


@row("dynamic_update_slice", indexing=True)
def _dynamic_update(work: Work, x: Any, value: Any, start: Any) -> Tensor:
    return write(work, x, _windows(work.tensor(x), start, work.tensor(value).shape), value)


@row("dynamic_update_slice_in_dim", indexing=True)
def _dynamic_update_in_dim(work: Work, x: Any, value: Any, start: Any, axis: Any) -> Tensor:
    starts = [0] * work.tensor(x).ndim
    starts[axis_of(work.tensor(x), axis)] = integer(start)
    return _dynamic_update(work, x, value, starts)
