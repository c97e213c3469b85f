"""The values of the `Count` recipe, which most operands hold."""

from typing import Any

import numpy as np

from indexspec.model.dtypes import KINDS, DType

# Primes, so that a position that is wrong by a power of two never finds the right value.
_PERIODS = {
    "float8_e5m2": 7,
    "float8_e5m2fnuz": 7,
    "float8_e4m3fn": 13,
    "float8_e4m3fnuz": 13,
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
_CHUNK = 2**15


def period(dtype: DType) -> int:
    return _PERIODS.get(dtype, 2**53 - 111)


def counted(dtype: DType, start: int, size: int, lib: Any, lib_dtype: Any) -> Any:
    """At most one period of counting values. `lib_dtype` is `lib`'s word for the dtype."""
    prime = period(dtype)
    if lib is np and size > _CHUNK:
        # Whole temporaries would not stay in the processor's cache.
        values = np.empty(size, lib_dtype)
        for first in range(0, size, _CHUNK):
            part = values[first : first + _CHUNK]
            part[...] = counted(dtype, start + first, len(part), np, lib_dtype)
        return values
    whole = lib.arange(start, start + size) if start else lib.arange(size)
    if start + size > prime or (start < 0 and KINDS[dtype] == "u"):
        whole = whole % prime
    return (whole * (1 - 1j) if KINDS[dtype] == "c" else whole).astype(lib_dtype)
