"""The steps of a program that are not under test: arithmetic, and moving all the elements."""

from math import prod

import numpy as np

from indexspec.model import limits
from indexspec.model.case import Step
from indexspec.model.dtypes import Values, kind
from indexspec.model.errors import InputError
from indexspec.model.operations import ELEMENTWISE
from indexspec.reference import reductions


def moved(step: Step, positions: Values) -> Values:
    """Where each element of the result comes from."""
    try:
        match step.op:
            case "reshape":
                return positions.reshape(step.sizes)
            case "flip":
                return np.asarray(np.flip(positions, step.axis))
            case "broadcast_to":
                limits.within("a program's elements", prod(step.sizes), limits.PROGRAM_ELEMENTS)
                return np.broadcast_to(positions, step.sizes)
            case "transpose":
                return positions.transpose(step.sizes or None)
    except ValueError as error:
        raise InputError(f"cannot {step.op} an array of shape {positions.shape}: {error}") from None
    return positions


def elementwise(symbol: str, x: Values, other: Values | float | None) -> tuple[Values, bool]:
    """The result, and whether every framework and every order of evaluation must agree on it."""
    y = np.asarray(other)
    try:
        shape = np.broadcast_shapes(x.shape, y.shape)
    except ValueError:
        raise InputError(f"arrays of shapes {x.shape} and {y.shape} do not broadcast") from None
    alike = y.dtype == x.dtype if isinstance(other, np.ndarray) else type(other) is int
    if kind(x.dtype) not in "iuf" or not (alike or (kind(x.dtype), type(other)) == ("f", float)):
        return np.broadcast_to(x, shape), False
    with np.errstate(all="ignore"):
        a, b = np.broadcast_arrays(x.astype(np.float64), y.astype(np.float64))
        result = np.asarray(ELEMENTWISE[symbol](a, b))
        is_exact = _is_exact(np.stack([a, b, result]), x, signed=symbol != "%")
        return result if result.dtype == bool else result.astype(x.dtype), is_exact


def _is_exact(numbers: Values, x: Values, signed: bool) -> bool:
    if not (abs(numbers) <= reductions.whole_numbers(x.dtype) / 2).all():
        return False
    if (numbers % (0.5 if kind(x.dtype) == "f" else 1)).any():
        return False
    unsigned = kind(x.dtype) == "u" or not signed
    return not (np.signbit(numbers) & (unsigned | (numbers == 0))).any()


def slopes(symbol: str, x: Values, other: Values | float | None) -> list[Values | float] | None:
    """How fast the result changes with each of the two operands, if that is specified."""
    y = np.asarray(other, np.float64)
    factors: dict[str, list[Values | float]] = {
        "+": [1.0, 1.0],
        "-": [1.0, -1.0],
        "*": [y, x.astype(np.float64)],
    }
    return factors.get(symbol)
