"""The rows that compute: operators, casts and reductions, with NumPy's values and dtypes."""

import ast
import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
from msgspec.structs import replace

from indexspec.model.case import SOURCE, Array, Given, Spots, Step
from indexspec.model.contents import as_dtype
from indexspec.model.dtypes import DTYPES, NUMPY, Values, dtype_name, kind
from indexspec.model.errors import InputError
from indexspec.model.operations import OPERATIONS, Op
from indexspec.reading.operands import SMALL, converted, made
from indexspec.reading.table import dtype_named, dtype_of, row
from indexspec.reading.values import (
    Number,
    Tensor,
    Work,
    axis_of,
    described,
    integer,
    integers,
    number,
    standing_in,
)

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
}
# The operators that a step of a program can be, and each as it is with its operands swapped.
_STEPS: dict[type, tuple[Op, Op | None]] = {
    ast.Add: ("+", "+"),
    ast.Sub: ("-", None),
    ast.Mult: ("*", "*"),
    ast.FloorDiv: ("//", None),
    ast.Mod: ("%", None),
    ast.Lt: ("<", ">"),
    ast.LtE: ("<=", ">="),
    ast.Gt: (">", "<"),
    ast.GtE: (">=", "<="),
    ast.Eq: ("==", "=="),
    ast.NotEq: ("!=", "!="),
    ast.BitAnd: ("&", "&"),
    ast.BitOr: ("|", "|"),
    ast.BitXor: ("^", "^"),
    ast.MatMult: ("@", None),
}
_AS_OPERATORS: dict[str, Any] = {
    "add": ast.Add(),
    "sub subtract": ast.Sub(),
    "mul multiply": ast.Mult(),
    "floor_divide": ast.FloorDiv(),
    "mod remainder": ast.Mod(),
    "lt less": ast.Lt(),
    "le less_equal": ast.LtE(),
    "gt greater": ast.Gt(),
    "ge greater_equal": ast.GtE(),
    "eq equal": ast.Eq(),
    "ne not_equal": ast.NotEq(),
    "bitwise_and": ast.BitAnd(),
    "bitwise_or": ast.BitOr(),
    "matmul mm": ast.MatMult(),
}
_OF_ONE: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(np, name)
        for name in """abs absolute exp expm1 log log1p log2 log10 sqrt square sin cos tan tanh sign
        floor ceil trunc rint isnan isinf isfinite logical_not invert negative reciprocal real imag
        conj conjugate nan_to_num bitwise_not""".split()
    },
    "neg": np.negative,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "relu": lambda x: np.maximum(x, 0),
}
_OF_TWO: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(np, name)
        for name in """divide true_divide fmod power maximum minimum logical_and logical_or
        logical_xor isclose arctan2 hypot""".split()
    },
    "pow": operator.pow,
    **{"clamp_min": np.maximum, "clamp_max": np.minimum},
}
_REDUCTIONS = "sum prod mean std var any all max min amax amin argmax argmin median nansum nanmean"


def elementwise(work: Work, function: Callable[..., Any], *given: Any) -> Tensor:
    operands = [value if isinstance(value, Number) else work.tensor(value) for value in given]
    shapes = [value.shape for value in operands if isinstance(value, Tensor)]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise InputError(f"the shapes {' and '.join(map(str, shapes))} do not broadcast") from None
    result = work.computed(function, operands, shape)
    if work.dialect in ("torch", "jax") and kind(result.dtype) == "f":
        # Neither library lets an integer or a Python number widen a float.
        floats = {a.dtype for a in operands if isinstance(a, Tensor) and kind(a.dtype) == "f"}
        if len(floats) < 2:
            return cast(work, result, next(iter(floats), NUMPY["float32"]))
    return result


def unary(work: Work, symbol: ast.unaryop, value: Any) -> Any:
    if isinstance(symbol, ast.Not):
        return not truth(value)
    function = _OPERATORS[type(symbol)]
    if isinstance(symbol, ast.Invert) and isinstance(value, Tensor):
        step = Step("invert", SOURCE)
        return work.supported(step, [value], lambda: elementwise(work, function, value))
    return function(value) if isinstance(value, Number) else elementwise(work, function, value)


def truth(value: object) -> bool:
    if isinstance(value, Tensor) and value.array.size != 1:
        raise InputError("an array is neither true nor false; for masks write &, | and ~")
    return bool(number(value) if isinstance(value, Tensor) else value)


def operate(work: Work, symbol: ast.operator | ast.cmpop, left: Any, right: Any) -> Any:
    """An operator as it is written: a step if a program has one for it, or else worked out."""
    op, swapped = _STEPS.get(type(symbol), (None, None))
    x, other = left, right
    if not isinstance(left, Tensor):
        op, x, other = swapped, right, left
    if op and isinstance(x, Tensor) and isinstance(other, Tensor):
        step, operands = Step(op, SOURCE, value=Given(1)), [x, other]
    elif op and isinstance(x, Tensor) and isinstance(other, int | float) and abs(other) < 2**63:
        step, operands = Step(op, SOURCE, value=other), [x]
    else:
        return binary(work, symbol, left, right)
    return work.step(step, operands, lambda _: binary(work, symbol, left, right))


def binary(work: Work, symbol: ast.operator | ast.cmpop, left: Any, right: Any) -> Any:
    match symbol, left, right:
        case ast.Is() | ast.IsNot(), _, _:
            return (left is right) == isinstance(symbol, ast.Is)
        case ast.MatMult(), _, _:
            return _matmul(work, left, right)
        case ast.In() | ast.NotIn(), _, _:
            raise InputError("`in` is not read; for a mask write isin(a, b)")
        case ast.Add(), list() | tuple(), list() | tuple():
            work.spend_items(len(left) + len(right))
            return type(left)([*left, *right])
        case (ast.Mult(), list() | tuple() as items, int(times)) | (
            ast.Mult(),
            int(times),
            list() | tuple() as items,
        ):
            work.spend_items(len(items) * times)
            return items * times
        case ast.Eq() | ast.NotEq(), str() | np.dtype() | None, _:
            return _OPERATORS[type(symbol)](left, right)
        case ast.Pow() | ast.LShift(), int(), int() if abs(right) > 256:
            raise InputError("an exponent or a shift goes up to 256")
    if not (isinstance(left, Number) and isinstance(right, Number)):
        return elementwise(work, _OPERATORS[type(symbol)], left, right)
    return bounded(_OPERATORS[type(symbol)](left, right))


def bounded(value: Any) -> Any:
    if isinstance(value, int) and value.bit_length() > 257:
        raise InputError("this integer is past the limit of 2**256")
    return value


@row("bmm dot")
def _matmul(work: Work, x: Any, value: Any) -> Tensor:
    a, b = work.tensor(x), work.tensor(value)
    if not (a.ndim and b.ndim) or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise InputError(f"the shapes {a.shape} and {b.shape} cannot be multiplied as matrices")
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    shape = (*batch, *a.shape[-2:-1], *b.shape[-1:][: b.ndim - 1])
    if work.affords(math.prod(shape) * a.shape[-1]):
        return work.computed(np.matmul, [a, b], shape)
    return standing_in(np.result_type(a.dtype, b.dtype), shape)


@row("outer")
def _outer(work: Work, x: Any, value: Any) -> Tensor:
    a, b = work.tensor(x), work.tensor(value)
    return work.computed(np.outer, [a, b], (a.array.size, b.array.size))


def _of_one(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda work, x: _numbers_stay(elementwise(work, function, x), x)


def _of_two(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda work, x, value: elementwise(work, function, x, value)


def _as_operator(symbol: ast.operator | ast.cmpop) -> Callable[..., Any]:
    return lambda work, x, value: operate(work, symbol, work.tensor(x), value)


def _numbers_stay(result: Tensor, given: object) -> Any:
    return number(result) if isinstance(given, Number) else result


for _name, _function in _OF_ONE.items():
    row(_name)(_of_one(_function))
for _name, _function in _OF_TWO.items():
    row(_name)(_of_two(_function))
for _name, _symbol in _AS_OPERATORS.items():
    row(_name)(_as_operator(_symbol))
row("math:floor")(lambda work, x: math.floor(number(x)))
row("math:ceil")(lambda work, x: math.ceil(number(x)))
row("python:round")(lambda work, x: round(number(x)))
row("round around")(lambda work, x: elementwise(work, np.round, x))


@row("div")
def _div(work: Work, x: Any, value: Any, *, rounding_mode: Any = None) -> Tensor:
    if rounding_mode == "trunc":
        return elementwise(work, lambda a, b: (a - np.fmod(a, b)) // b, x, value)
    return elementwise(work, np.floor_divide if rounding_mode else np.true_divide, x, value)


@row("clip clamp")
def _clip(work: Work, x: Any, low: Any = None, high: Any = None) -> Any:
    x = x if low is None else elementwise(work, np.maximum, x, low)
    return x if high is None else elementwise(work, np.minimum, x, high)


@row("fill torch:copy")
def _fill(work: Work, x: Any, value: Any) -> Tensor:
    return elementwise(work, lambda a, b: np.full_like(a, b), x, value)


@row("isin")
def _isin(work: Work, x: Any, value: Any) -> Tensor:
    return work.computed(np.isin, [x, value], work.tensor(x).shape)


@row("searchsorted")
def _searchsorted(work: Work, x: Any, value: Any, side: Any = "left") -> Tensor:
    return work.computed(partial(np.searchsorted, side=side), [x, value], work.tensor(value).shape)


def cast(work: Work, x: Any, dtype: np.dtype[Any]) -> Tensor:
    tensor = work.tensor(x)
    if tensor.dtype == dtype and tensor.array.place != "python":
        return work.viewed(None, tensor)
    return work.computed(lambda values: values.astype(dtype), [tensor], tensor.shape)


@row("astype type type_as to")
def _to(work: Work, x: Any, *like: Any, dtype: Any = None) -> Tensor:
    """x in the dtype among the arguments. A string that is no dtype names a device."""
    wanted = [arg for arg in like if not isinstance(arg, str) or dtype_named(arg) is not None]
    tensor = work.tensor(x)
    if (wanted or dtype is not None) and not tensor.is_new:
        return _cast_by_step(work, tensor, dtype_of(wanted[0] if wanted else dtype))
    resolved, values = dtype_of(wanted[0] if wanted else dtype, tensor.dtype), tensor.array.values
    is_short = tensor.array.size <= SMALL or isinstance(values, Spots)
    if is_short and tensor.has_values and not isinstance(values, np.ndarray):
        if resolved == tensor.dtype and not tensor.is_new:
            return work.viewed(None, tensor)
        # An operand that is written down keeps its layout and its place.
        return Tensor(converted(tensor.array, as_dtype(dtype_name(resolved))))
    return cast(work, tensor, resolved)


def _cast_by_step(work: Work, x: Tensor, dtype: np.dtype[Any]) -> Tensor:
    step = Step("astype", SOURCE, settings=OPERATIONS["astype"].settings(dtype=dtype_name(dtype)))
    result = work.supported(step, [x], lambda: cast(work, x, dtype))
    if isinstance(x.content, Array) and x.dtype == dtype:
        result.share(x)
    return result


def _casting(dtype: np.dtype[Any]) -> Callable[..., Tensor]:
    def to_dtype(work: Work, x: Any) -> Tensor:
        if type(x) is int and kind(dtype) in "iu" and work.dialect in ("numpy", None):
            return Tensor(replace(made(dtype, (), (x,)).array, place="numpy"))
        return _cast_by_step(work, work.tensor(x), dtype)

    return to_dtype


for _name in (*DTYPES, "long", "int", "float", "double", "half", "byte", "short", "intp", "bool_"):
    row(_name)(_casting(dtype_of(f"torch.{_name}")))
row("python:int")(lambda work, x: bounded(int(number(x))))
row("python:float")(lambda work, x: float(x if isinstance(x, str) else number(x)))
row("python:complex")(lambda work, real, imag=0: complex(number(real), number(imag)))
row("python:bool")(lambda work, x: truth(x))
row("item")(lambda work, x: number(x))


@row("finfo iinfo")
def _info(work: Work, dtype: Any) -> dict[str, Any]:
    if kind(resolved := dtype_of(dtype)) in "iu":
        return {"min": int(np.iinfo(resolved).min), "max": int(np.iinfo(resolved).max)}
    return {n: float(getattr(ml_dtypes.finfo(resolved), n)) for n in ("min", "max", "eps", "tiny")}


def _on_axis(
    work: Work, op: Op | None, x: Any, axis: Any, compute: Callable[[], Tensor], **settings: int
) -> Tensor:
    """By a step, if a program has one for it."""
    if op not in OPERATIONS or not isinstance(axis, int | None):
        return compute()
    step = Step(op, SOURCE, axis=axis, settings=OPERATIONS[op].settings(**settings))
    return work.supported(step, [work.tensor(x)], compute)


def _reduced(work: Work, function: Callable[..., Any], x: Any, axis: Any, keepdims: Any) -> Tensor:
    op = None if truth(keepdims) else "amax" if function is np.max else function.__name__
    return _on_axis(work, op, x, axis, lambda: _reduction(work, function, x, axis, keepdims))


def _reduction(
    work: Work, function: Callable[..., Any], x: Any, axis: Any, keepdims: Any
) -> Tensor:
    array, keeps = work.tensor(x), truth(keepdims)
    axes = range(array.ndim) if axis is None else [axis_of(array, a) for a in integers(axis)]
    shape = tuple(
        1 if a in axes else n for a, n in enumerate(array.shape) if keeps or a not in axes
    )
    given = None if axis is None else axes[0] if len(axes) == 1 else tuple(axes)
    return work.computed(partial(function, axis=given, keepdims=keeps), [array], shape)


def _reducing(function: Callable[..., Any]) -> Callable[..., Tensor]:
    def reduce(
        work: Work, x: Any, axis: Any = None, keepdims: Any = False, dtype: Any = None
    ) -> Any:
        result = _reduced(work, function, x, axis, keepdims)
        return result if dtype is None else cast(work, result, dtype_of(dtype))

    return reduce


def _torch_extreme(name: str) -> Callable[..., Any]:
    def extreme(work: Work, x: Any, axis: Any = None, keepdims: Any = False) -> Any:
        if isinstance(axis, Tensor):
            return elementwise(work, getattr(np, f"{name}imum"), x, axis)
        found = (_reduced(work, getattr(np, f), x, axis, keepdims) for f in (name, f"arg{name}"))
        return next(found) if axis is None else Found(found)

    return extreme


class Found(tuple[Tensor, ...]):
    """torch's pair of `values` and `indices`."""


def _python_reducing(function: Callable[..., Any]) -> Callable[..., Any]:
    def reduce(work: Work, *given: Any) -> Any:
        match given:
            case [Tensor() as x]:
                return _reduced(work, getattr(np, function.__name__), x, 0, False)
            case [list() | tuple() | range() as items]:
                work.spend_items(len(items))
                return function(map(number, items))
            case [other]:
                raise InputError(f"expected a list here, not {described(other)}")
        return function(map(number, given))

    return reduce


for _name in (*_REDUCTIONS.split(), "count_nonzero"):
    row(_name)(_reducing(getattr(np, _name)))
for _name in ("max", "min"):
    row(f"torch:{_name}")(_torch_extreme(_name))
for _function in (max, min, sum):
    row(f"python:{_function.__name__}")(_python_reducing(_function))
row("math:prod")(lambda work, x: bounded(math.prod(integers(x))))


def _along(work: Work, function: Callable[..., Any], x: Any, axis: Any) -> Tensor:
    array = work.viewed(lambda a: a.reshape(-1), x) if axis is None else work.tensor(x)
    return work.computed(partial(function, axis=axis_of(array, axis or 0)), [array], array.shape)


def _softmax(values: Values, axis: int) -> Any:
    powers = np.exp(values - values.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


@row("cumsum")
def _cumsum(work: Work, x: Any, axis: Any = None) -> Tensor:
    op = None if axis is None else "cumsum"
    return _on_axis(work, op, x, axis, lambda: _along(work, np.cumsum, x, axis))


row("cumprod")(lambda work, x, axis=None: _along(work, np.cumprod, x, axis))
row("softmax")(lambda work, x, axis=-1: _along(work, _softmax, x, axis))
row("log_softmax")(
    lambda work, x, axis=-1: elementwise(work, np.log, _along(work, _softmax, x, axis))
)


def _sorted(work: Work, function: Callable[..., Any], x: Any, axis: Any, down: Any) -> Tensor:
    if truth(down):
        return _descending(work, function, x, axis)
    ascending = partial(_along, work, partial(function, kind="stable"), x, axis)
    return _on_axis(work, None if axis is None else function.__name__, x, axis, ascending)


def _descending(work: Work, function: Callable[..., Any], x: Any, axis: Any) -> Tensor:
    result = _along(work, partial(function, kind="stable"), x, axis)
    return work.viewed(partial(np.flip, axis=axis), result)


@row("argsort")
def _argsort(work: Work, x: Any, axis: Any = -1, descending: Any = False) -> Tensor:
    return _sorted(work, np.argsort, x, axis, descending)


@row("sort")
def _sort(work: Work, x: Any, axis: Any = -1, descending: Any = False) -> Tensor:
    return _sorted(work, np.sort, x, axis, descending)


@row("torch:sort")
def _torch_sort(work: Work, x: Any, axis: Any = -1, descending: Any = False) -> Found:
    return Found(_sorted(work, sort, x, axis, descending) for sort in (np.sort, np.argsort))


@row("topk top_k")
def _topk(work: Work, x: Any, k: Any, axis: Any = -1, largest: Any = True, sorted: Any = 1) -> Any:
    array, count = work.tensor(x), integer(k)

    def first(sort: Callable[..., Any]) -> Tensor:
        if not 0 <= count <= array.shape[axis_of(array, axis)]:
            raise InputError(
                f"an array of shape {array.shape} has no {count} elements on that axis"
            )
        key = (*[slice(None)] * axis_of(array, axis), slice(count))
        ordered = (
            _descending(work, sort, x, axis) if truth(largest) else _along(work, sort, x, axis)
        )
        return work.viewed(lambda values: values[key], ordered)

    ops = ("topk", "argtopk") if truth(largest) else (None, None)
    pairs = zip(ops, (np.sort, np.argsort), strict=True)
    return Found(_on_axis(work, op, x, axis, partial(first, sort), k=count) for op, sort in pairs)


def default_float(work: Work) -> np.dtype[Any]:
    return NUMPY["float32" if work.dialect in ("torch", "jax") else "float64"]
