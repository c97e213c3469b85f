"""The rows that make arrays, or move their elements about without indexing."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from indexspec.model import counting, limits
from indexspec.model.case import SOURCE, Count, Distinct, Drawn, Shape, Step
from indexspec.model.contents import as_dtype, to_number
from indexspec.model.dtypes import NUMPY, Values, dtype_name, kind
from indexspec.model.errors import InputError
from indexspec.model.operations import OPERATIONS, Op
from indexspec.reading.arithmetic import cast, default_float
from indexspec.reading.explanation import BUILT
from indexspec.reading.indexing import evaluated, lowered
from indexspec.reading.operands import SMALL, as_written, made, python_list
from indexspec.reading.table import dtype_of, row
from indexspec.reading.values import (
    Call,
    Tensor,
    Work,
    axis_of,
    described,
    holding,
    integer,
    integers,
    number,
    require_shape,
)

_RANDOM = "Fixed values stand in for random or uninitialised ones."


def _built(work: Work, size: float, build: Callable[[], Any]) -> Any:
    if not (size <= BUILT and work.affords(max(math.ceil(size), 0))):
        raise InputError(f"an array is made here only up to {BUILT:,} elements")
    result = build()
    return tuple(map(holding, result)) if isinstance(result, tuple | list) else holding(result)


def _lengths(given: tuple[Any, ...], shape: Any) -> Shape:
    return integers(*given) if shape is None else integers(shape)


@row("array asarray asanyarray tensor as_tensor from_numpy ascontiguousarray Array")
def _array(work: Work, x: Any, dtype: Any = None, *, shape: Any = None) -> Tensor:
    array = work.tensor(x)
    floats = array.dtype == "float64" and not isinstance(x, Tensor)
    resolved = dtype_of(dtype, default_float(work) if floats else array.dtype)
    if (numbers := as_written(x)) is None:
        return cast(work, array, resolved)
    lengths = array.shape if shape is None else integers(shape)
    if math.prod(lengths) and not numbers:
        raise InputError(f"no values to fill the shape {lengths}")
    return made(resolved, lengths, numbers)


row("LongTensor")(lambda work, x: _array(work, x, "int64"))
row("BoolTensor")(lambda work, x: _array(work, x, "bool"))
row("FloatTensor Tensor")(lambda work, x: _array(work, x, "float32"))
row("Size")(lambda work, shape: integers(shape))


@row("arange")
def _arange(work: Work, start: Any = 0, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    if isinstance(step, np.dtype | str):  # as in the notation's arange(start, stop, dtype)
        step, dtype = 1, step
    first, last, by = map(number, (0, start, step) if stop is None else (start, stop, step))
    values = _range_of(work, first, last, by, dtype)
    is_small = all(type(n) is int and abs(n) < 2**31 for n in (first, last, by))
    if work.dialect in ("torch", "jax") and is_small and 0 < values.array.size <= SMALL:
        name = None if dtype is None and work.dialect == "jax" else values.array.dtype
        values.made_by = _iota_step(first, last, by, name)
    return values


def _iota_step(start: int, stop: int, step: int, dtype: str | None) -> Step:
    settings = OPERATIONS["iota"].settings(start=start, stop=stop, step=step, dtype=dtype)
    return Step("iota", SOURCE, settings=settings)


@row("iota")
def _iota(work: Work, x: Any, start: Any, stop: Any, step: Any, dtype: Any) -> Tensor:
    """The notation's range, which is made by a step, on the device of x."""
    first, last, by = integers(start, stop, step)
    recorded = _iota_step(first, last, by, None if dtype is None else dtype_name(dtype_of(dtype)))
    return work.step(recorded, [work.tensor(x)], lambda _: _range_of(work, first, last, by, dtype))


def _range_of(work: Work, first: Any, last: Any, by: Any, dtype: Any) -> Tensor:
    if type(first) is type(last) is type(by) is int and by == 1:
        resolved = dtype_of(dtype, "int64")
        period = counting.period(as_dtype(dtype_name(resolved))) if kind(resolved) in "iuf" else 0
        if work.dialect == "notation" or 0 <= first <= last <= period:
            return made(resolved, (max(last - first, 0),), Count(first))
    result = _built(work, (last - first) / by, lambda: np.arange(first, last, by))
    return holding(result.values.astype(dtype_of(dtype, result.dtype)))


@row("linspace")
def _linspace(work: Work, start: Any, stop: Any, num: Any = 50, *, dtype: Any = None) -> Tensor:
    result = _built(work, integer(num), lambda: np.linspace(number(start), number(stop), num))
    return cast(work, result, dtype_of(dtype, default_float(work)))


@row("full")
def _full(work: Work, shape: Any, value: Any, dtype: Any = None) -> Tensor:
    one = _array(work, number(value), dtype)
    return made(one.dtype, integers(shape), (to_number(number(value)),))


def _constant(value: int | None) -> Callable[..., Tensor]:
    def make(work: Work, *lengths: Any, shape: Any = None, dtype: Any = None) -> Tensor:
        if lengths and isinstance(lengths[-1], np.dtype | str):
            lengths, dtype = lengths[:-1], lengths[-1]
        if value is None:
            work.note(_RANDOM)
        resolved = dtype_of(dtype, default_float(work))
        return made(resolved, _lengths(lengths, shape), Count() if value is None else (value,))

    return make


def _like(value: int | None) -> Callable[..., Tensor]:
    def like(work: Work, x: Any, dtype: Any = None, *, shape: Any = None) -> Tensor:
        array = work.tensor(x)
        return _constant(value)(work, array.shape, shape=shape, dtype=dtype_of(dtype, array.dtype))

    return like


def _new(value: int | None) -> Callable[..., Tensor]:
    def new(work: Work, x: Any, *lengths: Any, shape: Any = None, dtype: Any = None) -> Tensor:
        resolved = dtype_of(dtype, work.tensor(x).dtype)
        return _constant(value)(work, _lengths(lengths, shape), dtype=resolved)

    return new


for _name, _value in {"zeros": 0, "ones": 1, "empty": None, "rand": None, "randn": None}.items():
    row(_name)(_constant(_value))
    row(f"{_name}_like")(_like(_value))
    row(f"new_{_name}")(_new(_value))
row("random")(_constant(None))


@row("zeros_like")
def _zeros_like(work: Work, x: Any, dtype: Any = None, *, shape: Any = None) -> Tensor:
    if dtype is not None or shape is not None:
        return _like(0)(work, x, dtype, shape=shape)
    return work.supported(Step("zeros_like", SOURCE), [work.tensor(x)], lambda: _like(0)(work, x))


@row("full_like")
def _full_like(work: Work, x: Any, value: Any, dtype: Any = None) -> Tensor:
    return _full(work, work.tensor(x).shape, value, dtype_of(dtype, work.tensor(x).dtype))


@row("randint")
def _randint(work: Work, low: Any, high: Any = None, shape: Any = (), dtype: Any = None) -> Tensor:
    if isinstance(high, tuple | list):
        high, shape = None, high
    first, last = map(integer, (0, low) if high is None else (low, high))
    if not -(2**63) <= first < last < 2**63:
        raise InputError("randint needs a low below its high, both of 64 bits")
    work.note(_RANDOM)
    return made(dtype_of(dtype, "int64"), integers(shape), Drawn(first, last))


@row("randperm permutation")
def _randperm(work: Work, n: Any) -> Tensor:
    work.note(_RANDOM)
    limits.within("the length of a permutation", integer(n), BUILT)
    return made(NUMPY["int64"], (integer(n),), Distinct(0, max(integer(n), 1)))


@row("eye identity")
def _eye(work: Work, n: Any, m: Any = None, k: Any = 0, dtype: Any = None) -> Any:
    rows, columns = integers(n, n if m is None else m)
    resolved = dtype_of(dtype, default_float(work))
    size = max(rows, 1) * max(columns, 1)
    return _built(work, size, lambda: np.eye(rows, columns, integer(k), resolved))


def _triangle_indices(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda work, n, k=0: _built(work, integer(n) ** 2, lambda: function(n, integer(k)))


row("triu_indices")(_triangle_indices(np.triu_indices))
row("tril_indices")(_triangle_indices(np.tril_indices))
row("diag_indices")(lambda work, n: (_arange(work, n),) * 2)
row("diag_indices_from")(lambda work, x: tuple(_arange(work, n) for n in work.tensor(x).shape))


@row("ix_")
def _ix(work: Work, *vectors: Any) -> Any:
    given = [work.tensor(vector).values for vector in vectors]
    return _built(work, sum(vector.size for vector in given), lambda: np.ix_(*given))


@row("unravel_index")
def _unravel_index(work: Work, indices: Any, shape: Any) -> Any:
    flat, lengths = work.tensor(indices).values, integers(shape)
    return _built(work, flat.size * len(lengths), lambda: np.unravel_index(flat, lengths))


@row("unique")
def _unique(work: Work, x: Any) -> Any:
    values = work.tensor(x).values
    return _built(work, values.size, lambda: np.unique(values))


@row("bincount")
def _bincount(work: Work, x: Any, *, minlength: Any = 0) -> Any:
    values, least = work.tensor(x).values, integer(minlength)
    size = max(least, values.size, values.max(initial=0))
    return _built(work, size, lambda: np.bincount(values, minlength=least))


@row("diff")
def _diff(work: Work, x: Any, *, axis: Any = -1) -> Any:
    values = work.tensor(x).values
    return _built(work, values.size, lambda: np.diff(values, axis=integer(axis)))


@row("diag")
def _diag(work: Work, x: Any) -> Any:
    values = work.tensor(x).values
    return _built(work, values.size ** (2 if values.ndim == 1 else 1), lambda: np.diag(values))


@row("contiguous detach cpu cuda numpy tolist block_until_ready requires_grad stop_gradient")
def _same(work: Work, x: Any, *ignored: Any) -> Tensor:
    return work.viewed(None, x)


def _moved(
    work: Work, move: Op, x: Any, function: Callable[[Values], Values], **fields: Any
) -> Tensor:
    """A step that moves all the elements, as `function` does."""
    source = work.tensor(x)

    def evaluate(call: Call) -> Tensor:
        try:
            return work.rearranged(function, source)
        except ValueError:  # the reference says under which clause
            return evaluated(work, call)

    result = work.step(Step(move, SOURCE, **fields), [source], evaluate)
    if move != "copy":
        result.share(source)
    return result


row("copy clone")(lambda work, x: _moved(work, "copy", x, lambda values: values))
row("numel")(lambda work, x: work.tensor(x).array.size)
row("dim ndim ndimension")(lambda work, x: work.tensor(x).ndim)
row("shape")(lambda work, x: work.tensor(x).shape)
row("numpy:size jax:size")(lambda work, x: work.tensor(x).array.size)


@row("size")
def _size(work: Work, x: Any, axis: Any = None) -> Any:
    array = work.tensor(x)
    return array.shape if axis is None else array.shape[axis_of(array, axis)]


@row("python:len")
def _len(work: Work, x: Any) -> int:
    return len(x) if isinstance(x, list | tuple | range) else int(_size(work, x, 0))


@row("python:range")
def _range(work: Work, *numbers: Any) -> range:
    return range(*map(integer, numbers))


def items(work: Work, value: object) -> list[Any]:
    """What iterating gives."""
    if isinstance(value, Tensor) and value.ndim:
        work.spend_items(value.shape[0] * 32)  # an array costs that much more than a number
        return list(map(number if value.ndim == 1 else _itself, map(holding, value.values)))
    if not isinstance(value, list | tuple | range):
        raise InputError(f"expected a list or a tuple here, not {described(value)}")
    work.spend_items(len(value))
    return list(value)


def _itself(value: object) -> Any:
    return value


@row("python:list")
def _list(work: Work, x: Any) -> Any:
    """Around a list of numbers, it is the notation's way to say that the list is no array."""
    first = x
    while isinstance(first, list) and first:
        first = first[0]
    is_written = isinstance(x, list) and isinstance(first, list | int | float | complex)
    return python_list(work, x) if is_written else items(work, x)


row("python:tuple")(lambda work, x: tuple(items(work, x)))
row("python:slice")(lambda work, *bounds: slice(*bounds))
row("python:print")(lambda work, *shown: shown[0] if len(shown) == 1 else shown)


@row("view")
def _view(work: Work, x: Any, *lengths: Any, shape: Any = None, dtype: Any = None) -> Tensor:
    if lengths and isinstance(lengths[0], np.dtype | str):
        dtype = lengths[0]
    if dtype is not None:
        settings = OPERATIONS["bitcast"].settings(dtype=dtype_name(dtype_of(dtype)))
        return lowered(work, "bitcast", x, settings=settings)
    if work.tensor(x).is_new:
        return _reshape(work, x, *lengths, shape=shape)
    return lowered(work, "reshape_view", x, sizes=_lengths(lengths, shape))


@row("reshape")
def _reshape(work: Work, x: Any, *lengths: Any, shape: Any = None) -> Tensor:
    array, sizes = work.tensor(x), _lengths(lengths, shape)
    written = array.array if array.is_new and not array.worked_out else None
    if written and written.layout == "contiguous" and not isinstance(written.values, np.ndarray):
        # As in arange(6).reshape(2, 3), it only finishes writing an operand down.
        return Tensor(replace(written, shape=array.outline.reshape(sizes).shape))
    return _moved(work, "reshape", array, lambda values: values.reshape(sizes), sizes=sizes)


row("view_as")(lambda work, x, value: _view(work, x, work.tensor(value).shape))
row("reshape_as")(lambda work, x, value: _reshape(work, x, work.tensor(value).shape))


@row("flatten ravel")
def _flatten(work: Work, x: Any, start: Any = 0, stop: Any = -1) -> Tensor:
    if (start, stop) == (0, -1):
        return _reshape(work, x, -1)
    array = work.tensor(x)
    first, last, shape = axis_of(array, start), axis_of(array, stop) + 1, array.shape
    return _reshape(work, array, (*shape[:first], math.prod(shape[first:last]), *shape[last:]))


@row("unflatten")
def _unflatten(work: Work, x: Any, axis: Any, shape: Any) -> Tensor:
    array = work.tensor(x)
    at = axis_of(array, axis)
    return _reshape(work, array, (*array.shape[:at], *integers(shape), *array.shape[at + 1 :]))


@row("expand broadcast_to")
def _expand(work: Work, x: Any, *lengths: Any, shape: Any = None) -> Tensor:
    sizes, array = _lengths(lengths, shape), work.tensor(x)
    if -1 in sizes:
        have = (*[-1] * len(sizes), *array.shape)[-len(sizes) :]
        sizes = tuple(old if new == -1 else new for old, new in zip(have, sizes, strict=True))
    require_shape(sizes)
    return _moved(work, "broadcast_to", array, partial(np.broadcast_to, shape=sizes), sizes=sizes)


row("expand_as")(lambda work, x, value: _expand(work, x, work.tensor(value).shape))


@row("unsqueeze expand_dims")
def _unsqueeze(work: Work, x: Any, axis: Any) -> Tensor:
    return work.viewed(lambda values: np.expand_dims(values, integers(axis)), x)


@row("squeeze")
def _squeeze(work: Work, x: Any, axis: Any = None) -> Tensor:
    """torch leaves a longer axis as it is, where NumPy refuses."""
    array = work.tensor(x)
    axes = range(array.ndim) if axis is None else [axis_of(array, a) for a in integers(axis)]
    strict = axis is not None and work.dialect in ("numpy", "jax")
    return work.viewed(lambda v: v.squeeze(tuple(a for a in axes if strict or v.shape[a] == 1)), x)


@row("permute permute_dims transpose t")
def _permute(work: Work, x: Any, *order: Any, axis: Any = None) -> Tensor:
    axes = _lengths(order, axis)
    return _moved(work, "transpose", x, lambda values: values.transpose(axes or None), sizes=axes)


@row("torch:transpose")
def _swapaxes(work: Work, x: Any, dim0: Any, dim1: Any) -> Tensor:
    settings = OPERATIONS["swapaxes"].settings(axis1=integer(dim0), axis2=integer(dim1))
    return lowered(work, "swapaxes", x, settings=settings)


@row("moveaxis movedim")
def _moveaxis(work: Work, x: Any, source: Any, destination: Any) -> Tensor:
    return work.viewed(lambda v: np.moveaxis(v, integers(source), integers(destination)), x)


@row("flip")
def _flip(work: Work, x: Any, *axes: Any, axis: Any = None) -> Tensor:
    flipped = _lengths(axes, axis)
    if len(flipped) == 1:
        return lowered(work, "flip", x, axis=flipped[0])
    is_empty = bool(axes) or axis is not None
    flipped = flipped if flipped or is_empty else tuple(range(work.tensor(x).ndim))
    return lowered(work, "flip_axes", x, settings=OPERATIONS["flip_axes"].settings(axes=flipped))


row("flipud")(lambda work, x: _flip(work, x, 0))
row("fliplr")(lambda work, x: _flip(work, x, 1))
row("atleast_1d")(lambda work, x: work.viewed(np.atleast_1d, x))
row("atleast_2d")(lambda work, x: work.viewed(np.atleast_2d, x))


@row("concatenate concat cat")
def concatenate(work: Work, x: Any, axis: Any = 0) -> Tensor:
    parts = [work.tensor(part) for part in _parts(work, x)]
    along = axis_of(parts[0], axis)
    outlines = {(*part.shape[:along], None, *part.shape[along + 1 :], part.ndim) for part in parts}
    if len(outlines) > 1:
        raise InputError(f"the shapes {', '.join(str(p.shape) for p in parts[:4])} do not join")
    shape = list(parts[0].shape)
    shape[along] = sum(part.shape[along] for part in parts)
    return work.computed(lambda *each: np.concatenate(each, along), parts, tuple(shape))


def _parts(work: Work, x: Any) -> list[Any]:
    limits.within("the number of arrays to join", len(parts := items(work, x)), 256)
    if not parts:
        raise InputError("there is nothing to join")
    return parts


@row("stack")
def _stack(work: Work, x: Any, axis: Any = 0) -> Tensor:
    return concatenate(work, [_unsqueeze(work, part, axis) for part in _parts(work, x)], axis)


@row("hstack")
def hstack(work: Work, x: Any) -> Tensor:
    parts = [work.viewed(np.atleast_1d, part) for part in _parts(work, x)]
    return concatenate(work, parts, int(parts[0].ndim > 1))


@row("vstack")
def _vstack(work: Work, x: Any) -> Tensor:
    return concatenate(work, [work.viewed(np.atleast_2d, part) for part in _parts(work, x)])


@row("column_stack")
def column_stack(work: Work, x: Any) -> Tensor:
    parts = map(work.tensor, _parts(work, x))
    columns = [p if p.ndim > 1 else work.viewed(lambda v: v.reshape(-1, 1), p) for p in parts]
    return concatenate(work, columns, 1)
