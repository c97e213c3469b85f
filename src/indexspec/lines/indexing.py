"""A line's indexing as cases: brackets, and the calls that the adapters' rows have bound."""

import ast
import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace

from indexspec.lines.arithmetic import binary, cast, elementwise
from indexspec.lines.explanation import BUILT
from indexspec.lines.table import dtype_of, framework_functions, row
from indexspec.lines.values import Tensor, Work, axis_of, holding, integer, integers, number
from indexspec.model import limits
from indexspec.model.case import Array, Entry, Slice, ViewOf, one_call
from indexspec.model.dtypes import kind
from indexspec.model.errors import InputError
from indexspec.model.notation.calls import listed_value
from indexspec.model.operations import GETITEM, KEYED, OPERATIONS, SETITEM, Combine, Op

if TYPE_CHECKING:
    from indexspec.adapters.rows import Bound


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
    if isinstance(given, list) and any(item is None or isinstance(item, slice) for item in given):
        raise InputError("a list of slices is no key; write tuple(...) around it")
    index = work.tensor(given)
    return index.array if index.dtype != bool else replace(index.array, values=_truths(index))


def _truths(mask: Tensor) -> Any:
    """How much a mask selects depends on its values, so none may stand in."""
    return mask.array.values if mask.known else mask.values


def _value(work: Work, x: Tensor, given: object) -> Array | ViewOf:
    value = work.tensor(given)
    if value is x:
        return ViewOf()
    if value.call and value.call.source is x and value.call.case.op == GETITEM.name:
        key = value.call.case.key
        if len(basic := tuple(e for e in key if not isinstance(e, Array | ViewOf))) == len(key):
            return ViewOf(basic)
    return listed_value(value.array, x.array) if isinstance(given, list | tuple) else value.array


def _lowered(work: Work, op: Op, x: Any, *key: Any, value: Any = None, **fields: Any) -> Tensor:
    """Put the call to the reference."""
    operation, source = OPERATIONS[op], work.tensor(x)
    limits.within("the number of entries in a key", len(key), 4 * limits.RANK)
    entries = tuple(_entry(work, entry) for entry in key)
    if not operation.brackets and not all(isinstance(entry, int | Array) for entry in entries):
        raise InputError("this function takes an array or an integer as its index")
    array = (
        replace(source.array, place="device") if source.array.place == "python" else source.array
    )
    written = _value(work, source, value) if operation.read else None
    return work.index(source, one_call(op, array, entries, written, **fields), *key, value)


@dataclass(frozen=True)
class Indexer:
    x: Tensor
    name: str


def _brackets(work: Work, writes: bool, x: Any, key: Any, **fields: Any) -> Tensor:
    indexer, x = (x.name, x.x) if isinstance(x, Indexer) else ("", x)
    read_op, write_op = KEYED[indexer]
    entries = key if isinstance(key, tuple) else (key,)
    op = write_op if writes else read_op
    return _lowered(work, op, x, *entries, tupled=entries is key and len(key) == 1, **fields)


def read(work: Work, x: Any, key: Any) -> Tensor:
    return _brackets(work, False, x, key)


def write(work: Work, x: Any, key: Any, value: Any, combine: Combine = "replace") -> Tensor:
    return _brackets(work, True, x, key, value=value, combine=combine)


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


def call(work: Work, bound: "Bound") -> Tensor:
    """What a framework's call gives, with what it asks for beyond its operation worked out."""
    others = dict(bound.others)
    if "alpha" in others:
        bound.value = binary(work, ast.Mult(), work.tensor(bound.value), others.pop("alpha"))
    fill, dtype = others.pop("fill_value", None), others.pop("dtype", None)
    if others:
        raise InputError(f"the argument {next(iter(others))} is not read")
    if OPERATIONS[bound.op].index == "counts" and isinstance(bound.key[0], Tensor):
        bound.key = (holding(bound.key[0].values),)  # the result's shape depends on them
    bound = _fitted(work, bound) if bound.leniency else bound
    result = _lowered(work, bound.op, bound.x, *bound.key, value=bound.value, **bound.fields)
    result = result if fill is None else _filled(work, result, fill)
    return result if dtype is None else cast(work, result, dtype_of(dtype))


def _filled(work: Work, result: Tensor, fill: object) -> Tensor:
    """The specification fixes what a stray position is filled with; jax lets a caller choose."""
    assert result.call is not None
    selected = result.call.told.selection
    if selected is None or (stray := selected.stray) is None:
        return result
    filled = elementwise(work, np.where, holding(stray), fill, result)
    return cast(work, filled, result.dtype)


def _fitted(work: Work, bound: "Bound") -> "Bound":
    """The call with its operands as its operation takes them; see `rows.Leniency`."""
    if bound.leniency == "inferred depth":
        if bound.sizes == (-1,):
            bound.sizes = (int(work.tensor(bound.x).values.max()) + 1,)
        return bound
    index = work.tensor(bound.key[0])
    match bound.leniency:
        case "vector" if index.ndim > 1:
            raise InputError(f"torch takes a vector as this index, not shape {index.shape}")
        case "vector" if not index.ndim:
            index = work.viewed(np.atleast_1d, index)
        case "flat" if bound.value is not None:
            bound.value = work.viewed(lambda values: values.reshape(index.shape), bound.value)
        case "flat" if bound.axis is None:
            index = work.viewed(lambda values: values.reshape(-1), index)
        case "cycled":
            value = work.tensor(bound.value)
            if value.array.size > 1 and value.shape != index.shape:
                bound.value = holding(np.resize(value.values, index.values.shape))
        case "first lanes":
            if bound.value is not None:
                bound.value = _covered(work, bound.value, index)
            if key := _lanes(work.tensor(bound.x), bound.axis, index):
                op = SETITEM.name if OPERATIONS[bound.op].read else GETITEM.name
                return dataclasses.replace(bound, op=op, key=key, axis=None)
    bound.key = (index,)
    return bound


def _covered(work: Work, value: Any, index: Tensor) -> Any:
    """The part of the value that the index covers."""
    shape = work.tensor(value).shape
    if len(shape) != index.ndim or shape == index.shape:
        return value
    if any(have < need for have, need in zip(shape, index.shape, strict=True)):
        raise InputError(f"torch refuses values of shape {shape} for an index of {index.shape}")
    return work.viewed(lambda values: values[tuple(map(slice, index.shape))], value)


def _lanes(x: Tensor, axis: Any, index: Tensor) -> tuple[Tensor, ...] | None:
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


@row("at.subtract subtract.at", indexing=True)
def _subtract(work: Work, x: Any, key: Any, value: Any, *, mode: Any = None) -> Tensor:
    given = x, key, binary(work, ast.Sub(), 0, value)
    return call(work, framework_functions()["at.add"].bind(None, given, {"mode": mode}))


@row("at.divide divide.at", indexing=True)
def _divide(work: Work, x: Any, key: Any, value: Any, *, mode: Any = None) -> Tensor:
    work.note("The division is read as a multiplication by the reciprocal, which can round apart.")
    given = x, key, binary(work, ast.Div(), 1, value)
    return call(work, framework_functions()["at.multiply"].bind(None, given, {"mode": mode}))


@row("compress extract", indexing=True)
def _compress(work: Work, condition: Any, x: Any, axis: Any = None) -> Tensor:
    positions = holding(np.flatnonzero(work.tensor(condition).values))
    return call(work, framework_functions()["take"].bind(None, (x, positions, axis), {}))


@row("argwhere", indexing=True)
def _argwhere(work: Work, x: Any, *, size: Any = None, fill_value: Any = None) -> Tensor:
    """The coordinates of nonzero elements, cut or padded to `size` of them as in jax."""
    source = work.tensor(x)
    found = _lowered(work, "nonzero", source if source.known else holding(source.values))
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
