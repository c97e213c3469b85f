"""The part of the chapter on writes that gives a value the target's dtype."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from indexspec.model.dtypes import Values, kind
from indexspec.reference import results
from indexspec.reference.positions import Selection
from indexspec.reference.trace import (
    ElementRefusal,
    OverflowRefusal,
    Trace,
    TypeRefusal,
    ValueRefusal,
)

KIND_ORDER = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}


class Inexact(ValueRefusal):
    """It may come once some of the selected positions have been written."""


def converted(value: Any, dtype: np.dtype[Any], selection: Selection, trace: Trace) -> Values:
    is_array = hasattr(value, "__array__") or isinstance(value, memoryview)
    if kind(dtype) not in KIND_ORDER:
        array = _outside_the_specification(value, dtype, selection)
        if not is_array:
            _list_rank(array, selection, trace)
        return array
    if not is_array:
        return _python(value, dtype, selection, trace)
    array = np.asarray(value)
    if array.dtype == dtype:
        return array
    if kind(array.dtype) not in KIND_ORDER:
        return _outside_the_specification(array, dtype, selection)
    if trace.peek("write.cast") == "exact" and kind(dtype) != "c":
        fits = _holds(dtype, np.unique(array).astype(object))
        array = _exactly(array, fits, "write.cast", selection, trace)
    return _cast(array, dtype, isinstance(value, np.generic), trace)


def _holds(dtype: np.dtype[Any], numbers: Iterable[Any]) -> bool:
    """Python compares an integer with a float by their exact values."""
    if kind(dtype) == "f":
        return all(number.imag == 0 for number in numbers)
    low, end = (0, 2) if kind(dtype) == "b" else _range(dtype)
    return all(not n.imag and low <= n.real < end and n.real == int(n.real) for n in numbers)


def _exactly(array: Values, fits: bool, clause: str, selection: Selection, trace: Trace) -> Values:
    """The array, less the imaginary parts that it has been shown to lack."""
    if fits:
        return array.real if array.dtype.kind == "c" else array
    refusal = Inexact(clause, "the target's dtype cannot hold the value exactly")
    if 0 not in selection.shape:
        raise refusal
    trace.may_refuse(refusal)
    return np.zeros(array.shape, bool)


def _python(value: Any, dtype: np.dtype[Any], selection: Selection, trace: Trace) -> Values:
    with _numpy_refusals("write.list"):
        objects = np.array(value, object)
    trace.apply("write.list" if objects.ndim else "write.scalar")
    _list_rank(objects, selection, trace)
    if trace.peek("write.scalar-cast") == "exact" and kind(dtype) != "c":
        # An integer that is too large for an integer target is the next clause's.
        checked = [n for n in objects.flat if isinstance(n, float | complex) or kind(dtype) == "b"]
        plain = np.array([getattr(n, "real", n) for n in objects.flat], object)
        fits = _holds(dtype, [n for n in checked if isinstance(n, int | float | complex)])
        objects = _exactly(
            plain.reshape(objects.shape), fits, "write.scalar-cast", selection, trace
        )
    numbers = [_number(number, dtype, trace) for number in objects.flat]
    if kind(dtype) not in "fc":
        return np.array(numbers, dtype).reshape(objects.shape)
    with np.errstate(over="ignore"):
        array = np.array(numbers, dtype)
    if _infinite_parts(array) > _infinite_parts(np.array(numbers, complex)):
        trace.may_refuse(OverflowRefusal("write.scalar-cast", f"the value overflows {dtype}"))
    return results.computed(array.reshape(objects.shape), trace)


def _infinite_parts(array: Values) -> int:
    parts = (array.real, array.imag) if kind(array.dtype) == "c" else (array,)
    return sum(int(np.count_nonzero(np.isinf(part))) for part in parts)


def _list_rank(value: Values, selection: Selection, trace: Trace) -> None:
    if value.ndim <= len(selection.shape):
        return
    deep = ValueRefusal("write.list", "the list has more axes than the selection")
    if selection.kind == "element":
        trace.may_accept(ElementRefusal("write.element", "one element takes a 0-d value"))
    elif selection.kind == "basic":
        trace.may_accept(deep)
    elif "put.axis" in trace.clauses and "index arrays" not in selection.origins:
        trace.may_refuse(deep)


def _number(number: Any, dtype: np.dtype[Any], trace: Trace) -> Any:
    if isinstance(number, np.ndarray | np.generic) and not number.ndim:
        number = number.item()
    target = kind(dtype)
    match number:
        case bool():
            natural = "b"
        case int():
            natural = "iufc"
        case float():
            natural = "fc"
        case complex():
            natural = "c"
        case list() | tuple() | range() | np.ndarray():
            raise ValueRefusal("write.list", "the rows of the value differ in length")
        case _:
            with _numpy_refusals("write.scalar-cast"):
                return np.array(number, dtype)[()]
    if target not in natural:
        trace.apply("write.scalar-cast")
    if target == "b":
        return bool(number)
    if isinstance(number, complex):
        if target != "c":
            raise TypeRefusal("write.scalar-cast", f"a complex number does not fit {dtype}")
        return number
    if target in "iu":
        return _integer(number, dtype, trace)
    try:
        return float(number)
    except OverflowError:
        raise OverflowRefusal("write.scalar-cast", f"the value overflows {dtype}") from None


def _integer(number: int | float, dtype: np.dtype[Any], trace: Trace) -> int:
    if isinstance(number, float) and not math.isfinite(number):
        trace.undefined("write.scalar-cast")
        refusal = ValueRefusal if math.isnan(number) else OverflowRefusal
        raise refusal("write.scalar-cast", f"{number} is not an integer")
    low, end = _range(dtype)
    if low <= int(number) < end:
        return int(number)
    if isinstance(number, float):
        trace.undefined("write.scalar-cast")
    if trace.choose("write.scalar-range") == "raise":
        raise OverflowRefusal("write.scalar-range", f"the value is outside the range of {dtype}")
    return (int(number) - low) % (end - low) + low


def _range(dtype: np.dtype[Any]) -> tuple[int, int]:
    """An integer dtype's least value, and one past its greatest. Floats hold both exactly."""
    count = 1 << 8 * dtype.itemsize
    return (0, count) if dtype.kind == "u" else (-count // 2, count // 2)


def _cast(array: Values, dtype: np.dtype[Any], is_scalar: bool, trace: Trace) -> Values:
    trace.apply("write.cast")
    target = kind(dtype)
    if array.dtype.kind == "c" and target in "iuf":
        trace.may_refuse(TypeRefusal("write.cast", "the cast discards imaginary parts"))
        array = array.real
    array = results.computed(array, trace)
    with np.errstate(all="ignore"):
        if kind(array.dtype) == "f" and target in "iu":
            low, end = _range(dtype)
            whole = np.trunc(array.astype(np.float64))
            if not ((float(low) <= whole) & (whole < float(end))).all():
                trace.undefined("write.cast")
        elif is_scalar and target in "iu" and int(array) not in range(*_range(dtype)):
            trace.may_refuse(OverflowRefusal("write.cast", f"the scalar does not fit {dtype}"))
        return results.computed(array.astype(dtype), trace)


def _outside_the_specification(value: Any, dtype: np.dtype[Any], selection: Selection) -> Values:
    """Text, dates, records and objects are converted as NumPy converts them."""
    with _numpy_refusals("write.cast"):
        if dtype.kind != "O" or selection.kind == "mask":
            return np.asarray(value, dtype)
        # Only the selection's shape says how much of a nested list is one object.
        objects = np.empty(selection.shape, object)
        objects[() if selection.kind == "element" else ...] = value
        return objects


@contextmanager
def _numpy_refusals(clause: str) -> Iterator[None]:
    try:
        yield
    except OverflowError as error:
        raise OverflowRefusal(clause, str(error)) from None
    except TypeError as error:
        raise TypeRefusal(clause, str(error)) from None
    except ValueError as error:
        raise ValueRefusal(clause, str(error)) from None
