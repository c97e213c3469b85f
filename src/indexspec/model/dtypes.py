"""The data types that the specification speaks of."""

from typing import Any, Literal, TypeAlias, get_args

import ml_dtypes
import numpy as np

from indexspec.model.copying import row_major

Values: TypeAlias = np.ndarray[Any, np.dtype[Any]]

# These have arithmetic, and are all that vectors and bridges know.
PlainDType = Literal[
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "complex64",
    "complex128",
]
SmallFloat = Literal["float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz"]
DType = Literal[PlainDType, SmallFloat]
DTYPES: tuple[DType, ...] = get_args(DType)
PLAIN_DTYPES: tuple[DType, ...] = get_args(PlainDType)
SMALL_FLOATS: tuple[DType, ...] = get_args(SmallFloat)
# NumPy has these only through ml_dtypes, so a framework exchanges their bits as integers.
BITS = {"bfloat16": "int16", **dict.fromkeys(SMALL_FLOATS, "int8")}

NUMPY: dict[str, np.dtype[Any]] = {
    name: np.dtype(getattr(ml_dtypes, name) if name in BITS else name) for name in DTYPES
}
# `dtype.name` is computed in Python on every access, which the gate cannot afford.
_NAMES = {NUMPY[name]: name for name in DTYPES}


def dtype_name(dtype: np.dtype[Any]) -> str:
    return _NAMES.get(dtype) or str(dtype)


def kind(dtype: np.dtype[Any]) -> str:
    """NumPy's kind letter, with those of ml_dtypes counted as floats."""
    letter = dtype.kind
    return "f" if letter == "V" and dtype in _NAMES else letter


KINDS = {name: kind(dtype) for name, dtype in NUMPY.items()}


def _bit_patterns(dtype: np.dtype[Any]) -> tuple[Any, Any, Any]:
    """The unsigned type of a float's width, all its bits but the sign, and its least normal."""
    bits = np.dtype(f"u{dtype.itemsize}").type
    return bits, bits(2 ** (8 * dtype.itemsize - 1) - 1), bits(1 << ml_dtypes.finfo(dtype).nmant)


_FLOAT_BITS = {NUMPY[name]: _bit_patterns(NUMPY[name]) for name in DTYPES if KINDS[name] == "f"}


def negative_zero(values: Values) -> Values:
    """Where an array holds -0.0, or a part that is."""
    if values.dtype.kind == "c":
        return np.asarray(negative_zero(values.real) | negative_zero(values.imag))
    return np.asarray((values == 0) & np.signbit(values))


def subnormal(values: Values) -> Values:
    """Where an array of one of these dtypes holds a subnormal number, or a part that is one."""
    if values.dtype.kind == "c":
        return np.asarray(subnormal(values.real) | subnormal(values.imag))
    if values.dtype not in _FLOAT_BITS:
        return np.zeros(values.shape, bool)
    bits, magnitude, least_normal = _FLOAT_BITS[values.dtype]
    # Zero wraps round to the greatest pattern, which leaves the subnormals as the least.
    return np.asarray(np.subtract(values.view(bits) & magnitude, bits(1)) < least_normal - bits(1))


def flushed(values: Values) -> Values:
    """The values, with a zero of the same sign for each subnormal number."""
    if values.dtype.kind == "c":
        out = np.empty_like(values)
        out.real, out.imag = flushed(values.real), flushed(values.imag)
        return out
    if values.dtype not in _FLOAT_BITS:
        return values
    return np.where(subnormal(values), np.copysign(np.zeros_like(values), values), values)


def same_bits(first: Values, second: Values) -> bool:
    """Whether two arrays agree in shape, dtype and every bit."""
    if first.shape != second.shape or first.dtype != second.dtype:
        return False
    if first.size <= 2048:
        return first.tobytes() == second.tobytes()
    first, second = (row_major(values).reshape(-1).view("u1") for values in (first, second))
    words = first.size // 8 * 8
    if first[words:].tobytes() != second[words:].tobytes():
        return False
    return not np.count_nonzero(first[:words].view("u8") != second[:words].view("u8"))


def differing(first: Values, second: Values) -> Values:
    """Where two arrays of one shape and dtype differ in their bits."""
    if first.dtype.kind == "c":
        return np.asarray(differing(first.real, second.real) | differing(first.imag, second.imag))
    bits = f"u{first.dtype.itemsize}"
    return np.asarray(first.view(bits) != second.view(bits))
