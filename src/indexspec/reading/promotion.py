"""The dtype that NumPy, torch or jax gives to a result of several operands."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from indexspec.model.dtypes import NUMPY, kind
from indexspec.model.errors import InputError
from indexspec.reading.values import Tensor, Work

Dtype = np.dtype[Any]
_RANKS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}


def default_float(work: Work) -> Dtype:
    return NUMPY["float64" if work.follows_numpy else "float32"]


def default_int(work: Work, *operands: Tensor) -> Dtype:
    """jax has 32 bits by default. Where an operand has 64, its option for those must be on."""
    is_wide = any(
        operand.dtype.itemsize == 8 and kind(operand.dtype) != "c" for operand in operands
    )
    return NUMPY["int32" if not is_wide and work.library == "jax" else "int64"]


def as_float(work: Work, dtype: Dtype) -> Dtype:
    """What torch or jax makes of a dtype for a function that gives floats."""
    if kind(dtype) in "fc":
        return dtype
    return NUMPY["float64" if work.library == "jax" and dtype.itemsize == 8 else "float32"]


def promoted(work: Work, operands: Sequence[Any]) -> Dtype:
    """A number, and in torch a 0-d array, counts only if it is of a higher kind than the rest."""
    arrays = [each for each in operands if isinstance(each, Tensor)]
    if len({array.dtype for array in arrays}) == 1 and len(arrays) == len(operands):
        return arrays[0].dtype
    if work.follows_numpy:
        return np.result_type(*(a.dtype if isinstance(a, Tensor) else a for a in operands))
    tiers = [[a for a in arrays if a.ndim], [a for a in arrays if not a.ndim]]
    found = [
        reduce(_joined, [array.dtype for array in tier])
        for tier in (tiers if work.library == "torch" else [arrays])
        if tier
    ]
    whole = default_int(work, *arrays)
    real = as_float(work, whole)
    wide = NUMPY["complex128" if real.itemsize == 8 else "complex64"]
    by_type = {bool: NUMPY["bool"], float: real, complex: wide}
    found += [by_type.get(type(n), whole) for n in operands if not isinstance(n, Tensor)]
    return reduce(lambda a, b: _joined(a, b) if rank_of(b) > rank_of(a) else a, found)


def rank_of(dtype: Dtype) -> int:
    return _RANKS[kind(dtype)]


def _joined(a: Dtype, b: Dtype) -> Dtype:
    low, high = sorted((a, b), key=rank_of)
    if low == high or (rank_of(low) < 2 and rank_of(low) < rank_of(high)):
        return high
    if kind(high) == "c" or (kind(low) != kind(high) and low.itemsize + high.itemsize > 4):
        raise InputError(f"{a} beside {b} is read only as NumPy has it; cast one of them")
    if kind(high) == "f" and low.itemsize == high.itemsize:
        return NUMPY["float32"]
    return np.promote_types(a, b) if kind(high) in "iu" else max(a, b, key=lambda d: d.itemsize)


def require_kind(work: Work, dtype: Dtype, kinds: str) -> None:
    if kind(dtype) not in kinds or dtype.itemsize == 1 == (kind(dtype) == "f"):
        raise InputError(f"this is not read for {dtype} in {work.library}")
