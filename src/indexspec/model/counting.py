"""The values of the `Count` recipe, which most operands hold."""

from functools import cache
from typing import Any

import numpy as np

from indexspec.model.dtypes import KINDS, NUMPY, DType, Values

# Primes, so that a position that is wrong by a power of two never finds the right value.
_PERIODS = {
    "int8": 127,
    "uint8": 251,
    "bfloat16": 251,
    "float16": 2039,
    "int16": 32749,
    "uint16": 65521,
    "float32": 16777213,
    "complex64": 16777213,
    "int32": 2147483647,
    "uint32": 2147483647,
}
_LOWEST, _TABLED = -128, 2**19
_CHUNK = 2**15


def period(dtype: DType) -> int:
    return _PERIODS.get(dtype, 2**53 - 111)


def counted(dtype: DType, start: int, size: int, lib: Any, spelled: Any) -> Any:
    """At most one period. `lib` is NumPy or a stand-in, and `spelled` its word for the dtype."""
    prime = period(dtype)
    if lib is np and size > _CHUNK:
        # Whole temporaries would not stay in the processor's cache.
        values = np.empty(size, spelled)
        for first in range(0, size, _CHUNK):
            part = values[first : first + _CHUNK]
            part[...] = counted(dtype, start + first, len(part), np, spelled)
        return values
    whole = lib.arange(start, start + size) if start else lib.arange(size)
    if start + size > prime or (start < 0 and KINDS[dtype] == "u"):
        whole = whole % prime
    return (whole * (1 - 1j) if KINDS[dtype] == "c" else whole).astype(spelled)


def tabled(dtype: DType, start: int, size: int) -> Values | None:
    """The flat values as a read-only view of a table that is built once, if it holds them."""
    if not _LOWEST <= start <= _TABLED - size or (start < 0 and size > period(dtype)):
        return None
    return _table(dtype)[start - _LOWEST : start - _LOWEST + size]


@cache
def _table(dtype: DType) -> Values:
    below = counted(dtype, _LOWEST, -_LOWEST, np, NUMPY[dtype])
    cycle = counted(dtype, 0, min(_TABLED, period(dtype)), np, NUMPY[dtype])
    table = np.concatenate([below, np.tile(cycle, -(-_TABLED // len(cycle)))])
    table.flags.writeable = False
    return table
