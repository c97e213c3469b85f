"""The rows that compute element by element: operators and functions.

NumPy's are worked out by NumPy. torch's and jax's have their own dtypes, and have values only where
every implementation must give the same ones.
"""

import ast
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import ml_dtypes
import numpy as np
from msgspec.structs import replace

from indexspec.model.case import SOURCE, Given, Step
from indexspec.model.dtypes import Values, kind
from indexspec.model.errors import InputError
from indexspec.model.operations import Op
from indexspec.reading import lengths
from indexspec.reading.formulas import Length
from indexspec.reading.operands import made
from indexspec.reading.promotion import (
    as_float,
    promoted,
    require_kind,
)
from indexspec.reading.table import dtype_of, row
from indexspec.reading.values import Number, Tensor, Work, described, number, standing_in, varies


def _always(*operands: Values) -> bool:
    return True


def _never(*operands: Values) -> bool:
    return False


@dataclass(frozen=True)
class Rule:
    """All but `function` is of torch and jax."""

    function: Callable[..., Any]
    kinds: str = "iuf"  # of the dtypes in which it is read
    gives: Literal["its dtype", "floats", "booleans"] = "its dtype"
    is_exact: Callable[..., Any] = _always  # on these operands


def _are_whole(a: Values, b: Values) -> bool:
    has_fraction = (a % 1).any() or (b % 1).any()
    has_signed_zero = _is_float(a) and (a == 0).any()
    return bool(b.all() and not has_fraction and not has_signed_zero)


def _is_float(values: Values) -> bool:
    return kind(values.dtype) == "f"


def _divides_exactly(a: Values, b: Values) -> bool:
    """A library may multiply by the reciprocal."""
    return bool((abs(np.frexp(b.astype("float64"))[0]) == 0.5).all())


def _is_small_power(a: Values, b: Values) -> bool:
    return bool((b == 2).all() if _is_float(a) else ((b >= 0) & (b < 64)).all())


def _is_small_shift(a: Values, b: Values) -> bool:
    return bool(((b >= 0) & (b < 8 * a.itemsize - 1)).all())


def _comparison(function: Callable[..., Any]) -> Rule:
    return Rule(function, "biuf", "booleans")


_OPERATORS: dict[type, Rule] = {
    ast.Add: Rule(operator.add, "biufc"),
    ast.Sub: Rule(operator.sub, "iufc"),
    ast.Mult: Rule(operator.mul, "biuf"),
    ast.Div: Rule(operator.truediv, "f", "floats", _divides_exactly),
    ast.FloorDiv: Rule(operator.floordiv, is_exact=_are_whole),
    ast.Mod: Rule(operator.mod, is_exact=_are_whole),
    ast.Pow: Rule(operator.pow, is_exact=_is_small_power),
    ast.BitAnd: Rule(operator.and_, "biu"),
    ast.BitOr: Rule(operator.or_, "biu"),
    ast.BitXor: Rule(operator.xor, "biu"),
    ast.LShift: Rule(operator.lshift, "iu", is_exact=_is_small_shift),
    ast.RShift: Rule(operator.rshift, "iu", is_exact=_is_small_shift),
    ast.Lt: _comparison(operator.lt),
    ast.LtE: _comparison(operator.le),
    ast.Gt: _comparison(operator.gt),
    ast.GtE: _comparison(operator.ge),
    ast.Eq: _comparison(operator.eq),
    ast.NotEq: _comparison(operator.ne),
    ast.USub: Rule(operator.neg, "iufc"),
    ast.UAdd: Rule(operator.pos, "iufc"),
    ast.Invert: Rule(operator.invert, "biu"),
}
# For an operator that can be a step: that step, and the one that Python turns to when a number
# stands on the left.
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
    "torch:div divide true_divide": ast.Div(),
    "floor_divide": ast.FloorDiv(),
    "mod remainder": ast.Mod(),
    "lt less": ast.Lt(),
    "le less_equal": ast.LtE(),
    "gt greater": ast.Gt(),
    "ge greater_equal": ast.GtE(),
    "eq numpy:equal jax:equal": ast.Eq(),
    "ne not_equal": ast.NotEq(),
    "bitwise_and": ast.BitAnd(),
    "bitwise_or": ast.BitOr(),
    "bitwise_xor": ast.BitXor(),
    "matmul": ast.MatMult(),
}
_OF_ONE = {
    "abs absolute": Rule(np.abs),
    "neg negative": _OPERATORS[ast.USub],
    "square": Rule(np.square),
    "sign": Rule(np.sign, is_exact=lambda x: (x == x).all()),
    "floor": Rule(np.floor, "f"),
    "ceil": Rule(np.ceil, "f"),
    "round": Rule(np.round, "f"),
    "relu": Rule(lambda x: np.maximum(x, np.zeros_like(x))),
    "isnan": _comparison(np.isnan),
    "isinf": _comparison(np.isinf),
    "isfinite": _comparison(np.isfinite),
    "logical_not": _comparison(np.logical_not),
    "conj": Rule(np.conj, "iufc"),
    "sigmoid": Rule(lambda x: 1 / (1 + np.exp(-x)), "f", "floats", _never),
    "jax:sigmoid": Rule(lambda x: 1 / (1 + np.exp(-x)), "f", is_exact=_never),
    "rsqrt": Rule(lambda x: 1 / np.sqrt(x), "f", "floats", _never),
    **{
        name: Rule(getattr(np, name), "f", "floats", _never)
        for name in ("exp", "log", "log1p", "sqrt", "sin", "cos", "tanh")
    },
}
MAXIMUM, MINIMUM = Rule(np.maximum, "biuf"), Rule(np.minimum, "biuf")
_OF_TWO = {
    "pow power": Rule(np.power, is_exact=_is_small_power),
    "maximum": MAXIMUM,
    "minimum": MINIMUM,
    "logical_and": _comparison(np.logical_and),
    "logical_or": _comparison(np.logical_or),
}


def elementwise(work: Work, rule: Rule, *given: Any, condition: Tensor | None = None) -> Tensor:
    """A `condition` stands before the operands, and has no part in the result's dtype."""
    operands = [value if isinstance(value, Number) else work.tensor(value) for value in given]
    if work.dialect == "torch":  # to which a NumPy scalar is a number
        operands = [
            number(a) if isinstance(a, Tensor) and a.is_numpys and not a.ndim else a
            for a in operands
        ]
    first = [] if condition is None else [condition]
    shapes = [value.shape for value in (*first, *operands) if isinstance(value, Tensor)]
    try:
        np.broadcast_shapes(*shapes)
    except ValueError:
        raise InputError(f"the shapes {' and '.join(map(str, shapes))} do not broadcast") from None
    shape = lengths.broadcast(*shapes)
    if work.follows_numpy:
        return work.computed(rule.function, [*first, *operands], shape)
    dtype = promoted(work, operands)
    dtype = as_float(work, dtype) if rule.gives == "floats" else dtype
    require_kind(work, dtype, rule.kinds)

    def in_dtype(values: Sequence[Any]) -> list[Values]:
        return [*values[: len(first)], *(np.asarray(v).astype(dtype) for v in values[len(first) :])]

    def function(*values: Any) -> Values:
        result = np.asarray(rule.function(*in_dtype(values)))
        return result if rule.gives == "booleans" else result.astype(dtype)

    def is_exact(*values: Any) -> bool:
        # Libraries differ over what does not fit, and round to 16 bits by different ways.
        converted = in_dtype(values)
        pairs = zip(map(np.asarray, values), converted, strict=True)  # no number is weak
        fits = (dtype.itemsize > 2 and kind(dtype) in "fc") or all((a == b).all() for a, b in pairs)
        return fits and rule.is_exact(*converted)

    return work.computed(function, [*first, *operands], shape, is_exact)


def unary(work: Work, symbol: ast.unaryop, value: Any) -> Any:
    if isinstance(symbol, ast.Not):
        return not truth(work, value)
    rule = _OPERATORS[type(symbol)]
    if isinstance(symbol, ast.Invert) and isinstance(value, Tensor):
        step = Step("invert", SOURCE)
        return work.supported(step, [value], lambda: elementwise(work, rule, value))
    if not isinstance(value, Number | Tensor):
        raise InputError(f"{described(value)} takes no sign")
    return (
        _of_numbers(work, rule, value)
        if isinstance(value, Number)
        else elementwise(work, rule, value)
    )


def truth(work: Work, value: object) -> bool:
    if isinstance(value, Tensor) and value.array.size != 1:
        raise InputError("an array is neither true nor false; for masks write &, | and ~")
    work.has_rules &= not varies(value)
    return bool(number(value) if isinstance(value, Tensor) else value)


def operate(work: Work, symbol: ast.operator | ast.cmpop, left: Any, right: Any) -> Any:
    """An operator as it is written: a step if a program has one for it, or else worked out."""
    left, right = _as_lists(work, symbol, left, right)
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


def _as_lists(work: Work, symbol: ast.AST, *operands: Any) -> Sequence[Any]:
    """Python joins and repeats a list, where the notation takes one with a name for an array."""
    lists = [getattr(each, "listed", each) for each in operands]
    kinds = {list if isinstance(each, list) else type(each) for each in lists}
    is_pythons = kinds == {list} if isinstance(symbol, ast.Add) else kinds == {list, int}
    named = [each for each in operands if isinstance(each, Tensor)]
    if not (is_pythons and isinstance(symbol, ast.Add | ast.Mult) and named):
        return operands
    in_line = [each for each in named if each.node and each.name in work.assigned]
    if list in map(type, operands) or any(each.array.place == "python" for each in named):
        if all(each in in_line or each.array.place == "python" for each in named):
            return lists
    elif not (in_line and work.evaluates) or {"x", "v"} & {each.name for each in named}:
        return operands
    raise InputError(
        f"this is one thing if {named[0].name} is a Python list, and another if it is an array; "
        f"give it as list({named[0].listed}) or as array({named[0].listed})"
    )


def binary(work: Work, symbol: ast.operator | ast.cmpop, left: Any, right: Any) -> Any:
    match symbol, left, right:
        case ast.Is() | ast.IsNot(), _, None:
            return (left is None) == isinstance(symbol, ast.Is)
        case ast.MatMult(), _, _:
            return _matmul(work, left, right)
        case ast.In() | ast.NotIn() | ast.Is() | ast.IsNot(), _, _:
            raise InputError("this comparison is not read; for a mask write isin(a, b)")
        case ast.Add(), list() | tuple(), list() | tuple():
            work.spend_items(len(left) + len(right))
            return type(left)([*left, *right])
        case (ast.Mult(), list() | tuple() as items, int(times)) | (
            ast.Mult(),
            int(times),
            list() | tuple() as items,
        ):
            work.spend_items(len(items) * times)
            work.has_rules &= not varies(times)
            return items * int(times)
        case ast.Pow() | ast.LShift(), int(), int() if abs(right) > 256:
            raise InputError("an exponent or a shift goes up to 256")
    rule = _OPERATORS[type(symbol)]
    if isinstance(left, Tensor) or isinstance(right, Tensor):
        has_bool = any(
            getattr(each, "dtype", type(each)) == np.dtype(bool) for each in (left, right)
        )
        if has_bool and isinstance(symbol, ast.Sub) and work.library == "torch":
            raise InputError("torch subtracts no booleans")
        return elementwise(work, rule, left, right)
    return _of_numbers(work, rule, left, right)


def _of_numbers(work: Work, rule: Rule, *given: Any) -> Any:
    """What Python makes of its own objects."""
    if any(isinstance(each, str) for each in given) and rule.gives != "booleans":
        raise InputError("strings are only compared")
    result = bounded(rule.function(*given))
    if not varies(given) or isinstance(result, Length):
        return result
    work.has_rules &= type(result) is int
    is_ruled = rule.function in (operator.add, operator.sub, operator.mul)
    return Length(result) if type(result) is int and not is_ruled else result


def bounded(value: Any) -> Any:
    if isinstance(value, int) and value.bit_length() > 257:
        raise InputError("this integer is past the limit of 2**256")
    return value


def are_small_and_whole(*operands: Values) -> bool:
    """Whether a sum of them, or of their products, is exact in any order."""
    if not any(kind(values.dtype) in "fc" for values in operands):
        return True
    wide = [values.astype("complex128") for values in operands]
    most = 2 ** ml_dtypes.finfo(operands[0].dtype).nmant
    is_whole = all((values == np.round(values * 2) / 2).all() for values in wide)
    return is_whole and 4 * math.prod(abs(values).sum() for values in wide) <= most


def _matmul(work: Work, x: Any, value: Any, ranks: Sequence[int] = ()) -> Tensor:
    a, b = work.tensor(x), work.tensor(value)
    if ranks and not {a.ndim, b.ndim} <= {*ranks}:
        raise InputError(f"this is not read for the shapes {a.shape} and {b.shape}; write a @ b")
    if not (a.ndim and b.ndim) or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise InputError(f"the shapes {a.shape} and {b.shape} cannot be multiplied as matrices")
    np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    shape = (*lengths.broadcast(a.shape[:-2], b.shape[:-2]), *a.shape[-2:-1])
    shape += b.shape[-1:] if b.ndim > 1 else ()
    dtype = promoted(work, [a, b])
    if not work.follows_numpy:
        require_kind(work, dtype, "iuf")
    if a.dtype != b.dtype and work.library == "torch":
        raise InputError(f"torch does not multiply {a.dtype} by {b.dtype}")
    if not work.affords(math.prod(shape) * a.shape[-1]):
        work.work_out()
        return standing_in(dtype, shape)

    def product(first: Values, second: Values) -> Values:
        return np.asarray(first.astype(dtype) @ second.astype(dtype)).astype(dtype)

    def is_exact(*values: Values) -> bool:
        return work.follows_numpy or are_small_and_whole(*(v.astype(dtype) for v in values))

    return work.computed(product, [a, b], shape, is_exact)


row("torch:mm")(lambda work, x, value: _matmul(work, x, value, [2]))
row("torch:bmm")(lambda work, x, value: _matmul(work, x, value, [3]))
row("torch:dot")(lambda work, x, value: _matmul(work, x, value, [1]))
row("dot")(lambda work, x, value: _matmul(work, x, value, [1, 2]))


def _of_one(rule: Rule) -> Callable[..., Any]:
    return lambda work, x: elementwise(work, rule, work.tensor(x))


def _of_two(rule: Rule) -> Callable[..., Any]:
    return lambda work, x, value: elementwise(work, rule, x, value)


def _as_operator(symbol: ast.operator | ast.cmpop) -> Callable[..., Any]:
    def function(work: Work, x: Any, value: Any) -> Any:
        if not (isinstance(x, Number) and isinstance(value, Tensor)):
            x = work.tensor(x)
        return operate(work, symbol, x, value if isinstance(value, Number) else work.tensor(value))

    return function


for _name, _rule in _OF_ONE.items():
    row(_name, in_place=True)(_of_one(_rule))
for _name, _rule in _OF_TWO.items():
    row(_name, in_place=True)(_of_two(_rule))
for _name, _symbol in _AS_OPERATORS.items():
    row(_name, in_place=True)(_as_operator(_symbol))


@row("clip clamp", in_place=True)
def _clip(work: Work, x: Any, low: Any = None, high: Any = None) -> Tensor:
    if low is None and high is None:
        raise InputError("this needs a bound")
    x = x if low is None else elementwise(work, Rule(np.maximum), x, low)
    return x if high is None else elementwise(work, Rule(np.minimum), x, high)


def chosen(work: Work, condition: Any, x: Any, y: Any) -> Tensor:
    mask = work.tensor(condition)
    if mask.dtype != bool and work.library == "torch":
        raise InputError(f"torch takes a condition of booleans, and not of {mask.dtype}")
    return elementwise(work, Rule(np.where, "biufc"), x, y, condition=mask)


@row("isin")
def _isin(work: Work, x: Any, value: Any) -> Tensor:
    if not work.follows_numpy:
        require_kind(work, promoted(work, [work.tensor(x), work.tensor(value)]), "iuf")
    return work.computed(np.isin, [x, value], work.tensor(x).shape)


def _of_a_number(function: Callable[..., Any]) -> Callable[..., Any]:
    def convert(work: Work, x: Any) -> Any:
        given = x if isinstance(x, str) and function in (int, float) else number(x)
        if isinstance(given, Length) and function is not float:
            return given
        work.has_rules &= not varies(x)
        return bounded(function(given))

    return convert


for _function in (int, float, round):
    row(f"python:{_function.__name__}")(_of_a_number(_function))
for _function in (math.floor, math.ceil):  # type: ignore[assignment]
    row(f"math:{_function.__name__}")(_of_a_number(_function))
row("math:sqrt")(lambda work, x: _of_numbers(work, Rule(math.sqrt), number(x)))
row("python:complex")(lambda work, real, imag=0: complex(number(real), number(imag)))
row("python:bool")(lambda work, x: truth(work, x))
row("item")(lambda work, x: number(x))


@row("python:abs")
def _abs(work: Work, x: Any) -> Any:
    if isinstance(x, Tensor):
        return elementwise(work, _OF_ONE["abs absolute"], x)
    return _of_numbers(work, Rule(abs), x)


@row("finfo iinfo")
def _info(work: Work, dtype: Any) -> dict[str, Any]:
    if kind(resolved := dtype_of(dtype)) in "iu":
        return {"min": int(np.iinfo(resolved).min), "max": int(np.iinfo(resolved).max)}
    limits = {
        n: float(getattr(ml_dtypes.finfo(resolved), n)) for n in ("min", "max", "eps", "tiny")
    }
    if work.library == "torch":
        return limits
    return {
        n: Tensor(replace(made(resolved, (), (limit,)).array, place="numpy"))
        for n, limit in limits.items()
    }
