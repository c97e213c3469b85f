"""The values of an operand: written out, or made from a recipe."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, cast

import numpy as np

from indexspec.model import counting, limits
from indexspec.model.case import (
    Array,
    Coins,
    Count,
    Distinct,
    Drawn,
    Layout,
    Nans,
    Number,
    Place,
    Shape,
    Spots,
)
from indexspec.model.code import Code
from indexspec.model.dtypes import BITS, DTYPES, KINDS, NUMPY, DType, Values, dtype_name
from indexspec.model.errors import InputError, unknown

WEIGHT_PERIOD = 7
EXPANDED_WEIGHT = 3
_CACHED_ELEMENTS = 2**21
_RANDOM_PERIOD = 16381
_ENDS = {name: (np.iinfo(name).min, np.iinfo(name).max) for name in DTYPES if KINDS[name] in "iu"}
_QUIET_NANS = {
    "float16": 0x7E00,
    "bfloat16": 0x7FC0,
    "float32": 0x7FC << 20,
    "float64": 0x7FF8 << 48,
}


def contents(array: Array) -> Values:
    """The operand's values, read-only and the same on every machine."""
    if isinstance(array.values, np.ndarray):  # a watched program's own values; see `held`
        return array.values
    return _build(array) if array.size > _CACHED_ELEMENTS else _build_cached(array)


def _build(array: Array) -> Values:
    limits.within("the rank", len(array.shape), limits.RANK)
    limits.within("the number of elements", array.size, limits.OPERAND_ELEMENTS)
    try:
        values = np.asarray(slab(array, np))
    except (ValueError, OverflowError, TypeError, IndexError, ZeroDivisionError) as error:
        raise InputError(f"cannot make a {array.dtype} array of these values: {error}") from None
    if values.shape != array.shape:
        return np.broadcast_to(values, array.shape)
    values.flags.writeable = False
    return values


# One case's worth of operands, for its next spelling or run.
_build_cached = lru_cache(maxsize=6)(_build)


def slab_shape(shape: Shape, layout: Layout) -> Shape:
    """The part of `shape` that has values of its own."""
    if layout == "broadcast" and shape:
        return (min(shape[0], 1), *shape[1:])
    if layout == "broadcast-last" and shape:
        return (*shape[:-1], min(shape[-1], 1))
    return shape


def slab(array: Array, lib: Any) -> Any:
    """Build the values with `lib`, which is NumPy or a stand-in that prints the calls."""
    shape = slab_shape(array.shape, array.layout)
    size = math.prod(shape)
    if not size:
        return lib.zeros(shape, numpy_dtype(array.dtype, lib))
    period, block = _block(array, size, lib)
    if period < size:
        copies = -(-size // period)
        block = lib.tile(block, copies)[:size]
    return block if len(shape) == 1 else block.reshape(shape)


def numpy_dtype(name: str, lib: Any) -> Any:
    if lib is np:
        return NUMPY[name]
    return Code(f"ml_dtypes.{name}") if name in BITS else name


def _check_range(values: Sequence[Any], dtype: DType) -> None:
    """NumPy 2 refuses such an integer itself, but NumPy 1 wraps it."""
    least, most = _ENDS[dtype]
    for extreme in (min(values), max(values)) if values else ():
        if isinstance(extreme, int) and not least <= extreme <= most:
            raise OverflowError(f"Python integer {extreme} out of bounds for {dtype}")


def _block(array: Array, size: int, lib: Any) -> tuple[int, Any]:
    """One period of the flat values, and its length."""
    dtype = numpy_dtype(array.dtype, lib)
    drawn = min(size, _RANDOM_PERIOD)
    match array.values:
        case tuple(numbers):
            values: Sequence[Any] = numbers[:size]
            if lib is not np or str in map(type, values):
                values = list(map(from_number, values))
            if lib is np and KINDS[array.dtype] in "iu":
                _check_range(values, array.dtype)
            return len(values), lib.array(values, dtype)
        case Count(start) if array.dtype == "bool":
            return drawn, _random(start % 2**32, lib).random_sample(drawn) < 0.5
        case Count(start):
            period = min(size, counting.period(array.dtype))
            return period, counting.counted(array.dtype, start, period, lib, dtype)
        case Drawn(low, high, seed):
            return drawn, _random(seed, lib).randint(low, high, drawn, "int64").astype(dtype)
        case Distinct(low, high, seed):
            span = high - low
            stride = next(k for k in range(span * 5 // 13 + 1, span + 2) if math.gcd(k, span) == 1)
            period = min(size, span)
            steps = lib.arange(period, dtype="int64") * stride + (span - 1 + seed)
            return period, (steps % span + low).astype(dtype)
        case Coins(percent, seed):
            return drawn, (_random(seed, lib).random_sample(drawn) < percent / 100).astype(dtype)
        case Spots(at):
            if lib is not np:
                return size, lib.isin(lib.arange(size), [p % size for p in at]).astype(dtype)
            spots = np.zeros(size, dtype)
            spots[list(at)] = 1
            return size, spots
        case Nans(seed):
            if array.dtype not in _QUIET_NANS:
                raise ValueError("only a float holds NaNs")
            period = min(size, 61)
            bits = (lib.arange(period, dtype="int64") + seed) % 61 + (_QUIET_NANS[array.dtype] + 1)
            return period, bits.astype(f"uint{NUMPY[array.dtype].itemsize * 8}").view(dtype)
    raise AssertionError(array.values)


_STATE = np.random.RandomState(0)


def _random(seed: int, lib: Any) -> Any:
    """A seeded RandomState, whose streams NumPy has frozen. Reseeding one is 20 times cheaper."""
    if lib is not np:
        return lib.random.RandomState(seed)
    _STATE.seed(seed)
    return _STATE


def weights(shape: Any, dtype: DType, lib: Any = np) -> Any:
    """What a gradient case multiplies its result by: small integers, so that sums are exact."""
    return lib.resize(lib.arange(1, WEIGHT_PERIOD + 1), shape).astype(numpy_dtype(dtype, lib))


def to_number(value: bool | int | float | complex) -> Number:
    if isinstance(value, complex):
        return repr(value)
    if isinstance(value, float) and not (value and math.isfinite(value)):
        if math.copysign(1, value) < 0:
            return f"-{abs(value)}"
        return str(value) if value else 0.0
    return value


def from_number(number: Number) -> bool | int | float | complex:
    if not isinstance(number, str):
        return number
    try:
        return complex(number) if "j" in number else float(number)
    except ValueError:
        raise InputError(f"{number[:40]!r} is among an array's values, and is no number") from None


def to_python(values: Values) -> Any:
    """Nested lists of Python scalars."""
    return (values.astype("float32") if dtype_name(values.dtype) in BITS else values).tolist()


def as_python(array: Array) -> Any:
    """What an operand in the place "python" is."""
    if array.container == "as-written" and isinstance(array.values, tuple):
        return np.resize(
            np.array(list(map(from_number, array.values)), object), array.shape
        ).tolist()
    nested = to_python(contents(array))
    return nested if array.container in ("list", "as-written") else _contained(nested, array)


def _contained(nested: Any, array: Array, place: int = 0) -> Any:
    if isinstance(nested, list):
        items = [_contained(item, array, position) for position, item in enumerate(nested)]
        return tuple(items) if array.container == "tuple" else items
    if array.container == "tuple" or type(nested) is not int or abs(nested) >= 2**31:
        return nested
    return (np.int32(nested), bool(nested) if nested in (0, 1) else nested, nested)[place % 3]


def as_dtype(name: str) -> DType:
    if name not in DTYPES:
        raise InputError(unknown("dtype", name, DTYPES))
    return name


def written_out(values: Values, layout: Layout = "contiguous", place: Place = "device") -> Array:
    """The operand that holds these values."""
    stored = np.asarray(values[tuple(map(slice, slab_shape(values.shape, layout)))])
    numbers = to_python(stored.reshape(-1))
    if values.dtype.kind not in "biu":
        numbers = map(to_number, numbers)
    return Array(as_dtype(dtype_name(values.dtype)), values.shape, tuple(numbers), layout, place)


def held(values: Values, layout: Layout = "contiguous", place: Place = "device") -> Array:
    """An operand that borrows these values. It can be judged, but not hashed, printed or saved."""
    return Array(as_dtype(dtype_name(values.dtype)), values.shape, cast(Any, values), layout, place)


def python(value: object) -> Array:
    """The operand that is this Python scalar or nested list."""
    values = np.asarray(value)
    if values.dtype.kind == "i" or not values.size:
        values = values.astype("int64")
    if values.dtype.kind not in "biufc":
        raise InputError("a Python value must hold booleans or numbers that fit in 64 bits")
    return written_out(cast(Values, values), place="python")
