"""32-bit twins: the same case with narrower operands, for a backend that lacks the 64-bit dtypes.

A twin is a case like any other, and the reference answers it afresh.
"""

from collections.abc import Collection, Mapping

import numpy as np
from msgspec.structs import replace

from indexspec.model.case import Array, Case, Distinct, Drawn
from indexspec.model.contents import from_number, to_number
from indexspec.model.dtypes import KINDS, NUMPY, DType

_HALVES: dict[DType, DType] = {
    "int64": "int32",
    "uint64": "uint32",
    "float64": "float32",
    "complex128": "complex64",
}
# An integer that no longer fits lands within this distance of the end that it passed.
_MARGIN = 2**20


def stand_ins(lacking: Collection[str]) -> dict[DType, DType]:
    """For each lacking dtype whose half is held, that half."""
    return {w: half for w, half in _HALVES.items() if w in lacking and half not in lacking}


def narrowed(case: Case, halves: Mapping[DType, DType]) -> Case:
    """The case's 32-bit twin. Python's numbers are narrowed only if written to a narrowed x."""

    def narrow(array: Array) -> Array:
        if array.dtype not in halves:
            return array
        if array.place != "python":
            return _as(array, halves[array.dtype])
        if array is case.value and case.x.dtype in halves:
            return replace(_as(array, halves[array.dtype]), dtype=array.dtype)
        return array

    return case.map_arrays(narrow)


def _as(array: Array, half: DType) -> Array:
    values, integral = array.values, KINDS[half] in "iu"
    if isinstance(values, tuple):
        numbers = list(map(from_number, values))
        if integral:
            values = tuple(_folded(int(number.real), array.dtype, half) for number in numbers)
        else:
            with np.errstate(all="ignore"):
                values = tuple(map(to_number, np.array(numbers, array.dtype).astype(half).tolist()))
    elif integral and isinstance(values, Drawn | Distinct):
        ends = np.iinfo(NUMPY[half])
        high = min(max(values.high, ends.min + 1), ends.max)
        values = replace(values, low=min(max(values.low, ends.min), high - 1), high=high)
    return replace(array, dtype=half, values=values)


def _folded(number: int, wide: DType, half: DType) -> int:
    """The ends of the range stay the ends, and neighbours stay distinct."""
    outer, inner = np.iinfo(NUMPY[wide]), np.iinfo(NUMPY[half])
    if number > inner.max:
        return inner.max - (outer.max - number) % _MARGIN
    return inner.min + (number - outer.min) % _MARGIN if number < inner.min else number
