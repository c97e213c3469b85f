"""The rows that make an array from numbers, or from another's shape."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from indexspec.model import counting, limits
from indexspec.model.case import SOURCE, Count, Distinct, Drawn, Step
from indexspec.model.contents import as_dtype, to_number
from indexspec.model.dtypes import dtype_name, kind
from indexspec.model.errors import InputError
from indexspec.model.operations import OPERATIONS
from indexspec.reading import formulas
from indexspec.reading.casts import cast
from indexspec.reading.explanation import BUILT
from indexspec.reading.indexing import lowered
from indexspec.reading.operands import SMALL, as_written, made
from indexspec.reading.promotion import Dtype, default_float, default_int
from indexspec.reading.table import dtype_of, row
from indexspec.reading.values import (
    Tensor,
    Work,
    integer,
    integers,
    lengths_in,
    number,
    varies,
)


def _arbitrary(work: Work, array: Tensor) -> Tensor:
    """Random or uninitialised. Only as an operand that is given a name does it have values."""
    array.known = work.is_defining or not work.evaluates
    if array.known:
        work.note("Fixed values stand in for random or uninitialised ones.")
    return array


def _built(work: Work, size: float, build: Callable[[], Any]) -> Any:
    """One array or several, whose shapes no rule gives."""
    if not (size <= BUILT and work.affords(max(math.ceil(size), 0))):
        raise InputError(f"an array is made here only up to {BUILT:,} elements")
    result = build()
    return tuple(map(work.unruled, result)) if isinstance(result, tuple) else work.unruled(result)


def _inferred(work: Work, numbers: Tensor) -> Dtype:
    """The dtype that the line's library gives to Python's numbers."""
    if work.dialect == "notation" or kind(numbers.dtype) not in "ifc":
        return numbers.dtype
    if kind(numbers.dtype) == "c":
        return np.result_type(default_float(work), "complex64")
    is_whole = kind(numbers.dtype) == "i" and numbers.array.size
    return default_int(work) if is_whole else default_float(work)


@row("asarray asanyarray as_tensor from_numpy device_put")
def _asarray(work: Work, x: Any, dtype: Any = None, *, shape: Any = None) -> Tensor:
    array = work.tensor(x)
    resolved = dtype_of(dtype, array.dtype if isinstance(x, Tensor) else _inferred(work, array))
    if (numbers := as_written(x)) is None:
        if not isinstance(x, Tensor) and dtype is None and not work.follows_numpy:
            raise InputError("give the dtype of an array that is made of other arrays")
        if isinstance(x, Tensor) and x.dtype == resolved and x.is_fresh:
            return work.uploaded(x)
        return cast(work, array, resolved)
    lengths = array.shape if shape is None else integers(shape)
    if math.prod(lengths) and not numbers:
        raise InputError(f"no values to fill the shape {lengths}")
    return made(resolved, lengths, numbers)


@row("numpy:ascontiguousarray")
def _contiguous(work: Work, x: Any, dtype: Any = None) -> Tensor:
    return work.viewed(np.atleast_1d, _asarray(work, x, dtype))


@row("array tensor Array")
def _array(work: Work, x: Any, dtype: Any = None, *, shape: Any = None) -> Tensor:
    if isinstance(x, Tensor) and not x.is_new and dtype_of(dtype, x.dtype) == x.dtype:
        return lowered(work, "copy", x)
    return _asarray(work, x, dtype, shape=shape)


def _typed(dtype: str) -> Callable[..., Tensor]:
    def make(work: Work, x: Any) -> Tensor:
        if not isinstance(x, list):
            raise InputError("this is read only with a list of values")
        return _array(work, x, dtype)

    return make


row("LongTensor")(_typed("int64"))
row("BoolTensor")(_typed("bool"))
row("FloatTensor Tensor")(_typed("float32"))
row("device")(lambda work, name, index=None: "device")
row("Size")(lambda work, shape: integers(shape))


@row("arange")
def arange(work: Work, start: Any = 0, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    if isinstance(step, np.dtype | str):  # as in the notation's arange(start, stop, dtype)
        step, dtype = 1, step
    first, last, by = map(number, (0, start, step) if stop is None else (start, stop, step))
    values = _range_of(work, first, last, by, dtype)
    is_small = all(isinstance(n, int) and abs(n) < 2**31 for n in (first, last, by))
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
    if not all(isinstance(n, int) for n in (first, last, by)):
        resolved = dtype_of(dtype, default_float(work))
        if not work.follows_numpy and any(n * 8 % 1 for n in (first, last, by)):
            raise InputError("a range whose numbers round is read only as NumPy has it")
    else:
        resolved = dtype_of(dtype, "int64" if work.dialect == "notation" else default_int(work))
        period = counting.period(as_dtype(dtype_name(resolved))) if kind(resolved) in "iuf" else 0
        if by == 1 and (work.dialect == "notation" or 0 <= first <= last <= period):
            return made(resolved, (formulas.greatest(last - first, 0),), Count(int(first)))
    if work.library == "torch" and (last - first) * by < 0:
        raise InputError("torch refuses a range whose step leads away from its end")
    if work.follows_numpy:
        return _built(work, (last - first) / by, lambda: np.arange(first, last, by, dtype=resolved))  # type: ignore[no-any-return]
    return _built(work, (last - first) / by, lambda: np.arange(first, last, by).astype(resolved))  # type: ignore[no-any-return]


@row("python:range")
def _range(work: Work, *numbers: Any) -> Any:
    given = list(map(integer, numbers))
    if len(given) == 1 and varies(given):  # so that its length keeps its formula
        return _range_of(work, 0, given[0], 1, "int64")
    work.has_rules &= not varies(given)
    return range(*given)


@row("full")
def _full(work: Work, shape: Any, value: Any, dtype: Any = None) -> Tensor:
    is_typed = isinstance(value, Tensor) and work.library != "torch"
    resolved = dtype_of(dtype, (value if is_typed else _array(work, number(value))).dtype)
    return made(resolved, integers(shape), (to_number(number(value)),))


def _constant(value: int | None) -> Callable[..., Tensor]:
    def make(work: Work, *lengths: Any, shape: Any = None, dtype: Any = None) -> Tensor:
        if lengths and isinstance(lengths[-1], np.dtype | str):
            lengths, dtype = lengths[:-1], lengths[-1]
        resolved, lengths = dtype_of(dtype, default_float(work)), lengths_in(lengths, shape)
        if value is None:
            return _arbitrary(work, made(resolved, lengths, Count()))
        return made(resolved, lengths, (value,))

    return make


def _like(value: int | None) -> Callable[..., Tensor]:
    def like(work: Work, x: Any, dtype: Any = None, *, shape: Any = None) -> Tensor:
        array = work.tensor(x)
        return _constant(value)(work, array.shape, shape=shape, dtype=dtype_of(dtype, array.dtype))

    return like


def _new(value: int | None) -> Callable[..., Tensor]:
    def new(work: Work, x: Any, *lengths: Any, shape: Any = None, dtype: Any = None) -> Tensor:
        resolved = dtype_of(dtype, work.tensor(x).dtype)
        return _constant(value)(work, lengths_in(lengths, shape), dtype=resolved)

    return new


for _name, _value in {"zeros": 0, "ones": 1, "empty": None, "rand": None, "randn": None}.items():
    row(_name)(_constant(_value))
    row(f"{_name}_like")(_like(_value))
for _name, _value in {"zeros": 0, "ones": 1, "empty": None}.items():
    row(f"new_{_name}")(_new(_value))


@row("zeros_like")
def _zeros_like(work: Work, x: Any, dtype: Any = None, *, shape: Any = None) -> Tensor:
    if dtype is not None or shape is not None:
        return _like(0)(work, x, dtype, shape=shape)
    return work.supported(Step("zeros_like", SOURCE), [work.tensor(x)], lambda: _like(0)(work, x))


@row("full_like")
def _full_like(work: Work, x: Any, value: Any, dtype: Any = None) -> Tensor:
    return _full(work, work.tensor(x).shape, value, dtype_of(dtype, work.tensor(x).dtype))


@row("new_full")
def _new_full(work: Work, x: Any, shape: Any, value: Any, dtype: Any = None) -> Tensor:
    return _full(work, shape, value, dtype_of(dtype, work.tensor(x).dtype))


@row("randint")
def _randint(work: Work, low: Any, high: Any = None, shape: Any = (), dtype: Any = None) -> Tensor:
    if isinstance(high, tuple | list):
        high, shape = None, high
    first, last = map(integer, (0, low) if high is None else (low, high))
    if not -(2**63) <= first < last < 2**63:
        raise InputError("randint needs a low below its high, both of 64 bits")
    return _arbitrary(work, made(dtype_of(dtype, "int64"), integers(shape), Drawn(first, last)))


@row("randperm permutation")
def _randperm(work: Work, n: Any) -> Tensor:
    limits.within("the length of a permutation", integer(n), BUILT)
    values = Distinct(0, max(int(integer(n)), 1))
    return _arbitrary(work, made(dtype_of("int64"), (integer(n),), values))


@row("eye")
def _eye(work: Work, n: Any, m: Any = None, k: Any = 0, dtype: Any = None) -> Any:
    shape = integers(n, n if m is None else m)
    resolved, size = dtype_of(dtype, default_float(work)), math.prod(max(n, 1) for n in shape)
    result = _built(work, size, lambda: np.eye(shape[0], shape[1], integer(k), resolved))
    return result.with_shape(shape)


def _triangle_indices(name: str) -> None:
    def indices(work: Work, n: Any, k: Any = 0, m: Any = None) -> Any:
        rows, columns = integers(n, n if m is None else m)
        function, dtype = getattr(np, name), default_int(work)
        return _built(
            work,
            max(rows, 1) * max(columns, 1),
            lambda: tuple(np.array(function(rows, integer(k), columns), dtype)),
        )

    def as_torch(work: Work, row: Any, col: Any, offset: Any = 0) -> Tensor:
        return work.unruled(np.stack([each.values for each in indices(work, row, offset, col)]))

    row(name)(indices)
    row(f"torch:{name}")(as_torch)


_triangle_indices("triu_indices")
_triangle_indices("tril_indices")
row("diag_indices")(lambda work, n: (arange(work, n),) * 2)
row("diag_indices_from")(lambda work, x: tuple(arange(work, n) for n in work.tensor(x).shape))


def _numpys(name: str, size: Callable[..., float]) -> None:
    """NumPy's own function, on one array, where `size` bounds the result."""

    def function(work: Work, x: Any) -> Any:
        values = work.tensor(x).values
        return _built(work, size(values), lambda: getattr(np, name)(values))

    row(f"numpy:{name}")(function)


_numpys("unique", np.size)
_numpys("diff", np.size)
_numpys("bincount", lambda values: max(values.size, values.max(initial=0)))


@row("diag")
def _diag(work: Work, x: Any) -> Any:
    values = work.tensor(x).values
    if values.ndim == 2 and work.follows_numpy:
        return work.viewed(np.diag, x)
    return _built(work, values.size ** (2 if values.ndim == 1 else 1), lambda: np.diag(values))


@row("ix_")
def _ix(work: Work, *vectors: Any) -> Any:
    given = [work.tensor(vector).values for vector in vectors]
    return _built(work, sum(vector.size for vector in given), lambda: np.ix_(*given))


@row("numpy:unravel_index")
def _unravel_index(work: Work, indices: Any, shape: Any) -> Any:
    flat, lengths = work.tensor(indices).values, integers(shape)
    return _built(work, flat.size * len(lengths), lambda: np.unravel_index(flat, lengths))
