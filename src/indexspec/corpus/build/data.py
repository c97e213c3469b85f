"""What sources and written values hold."""

from functools import lru_cache

import ml_dtypes
import numpy as np

from indexspec.corpus.build.traits import Dice
from indexspec.model.case import Count, Nans, Number, Recipe
from indexspec.model.contents import to_number
from indexspec.model.dtypes import KINDS, NUMPY, SMALL_FLOATS, DType

Contents = tuple[Number, ...] | Recipe

_PARTS: dict[str, DType] = {"complex64": "float32", "complex128": "float64"}


@lru_cache
def exact_bits(dtype: DType) -> int:
    """Every whole number below 2 ** bits has a value of its own in this dtype."""
    if KINDS[dtype] in "fc":
        return int(ml_dtypes.finfo(NUMPY[_PARTS.get(dtype, dtype)]).nmant) + 1
    bits = 8 * NUMPY[dtype].itemsize
    return bits - 1 if KINDS[dtype] == "i" else bits


@lru_cache(maxsize=4096)
def held(dtype: DType, data: str, seed: int) -> Contents:
    if dtype == "bool" or data == "count":
        return Count(seed)
    if data == "zeros":
        return (("-0.0", 0), (0,), ("-0.0",))[seed % 3] if KINDS[dtype] in "fc" else (0,)
    if data == "negative":
        return Count(-20 - seed % 101)
    if data == "nans" and KINDS[dtype] == "f" and dtype not in SMALL_FLOATS:
        return Nans(seed)
    pool = wide(dtype) if data == "wide" else edges(dtype)
    return tuple(map(to_number, Dice(seed).shuffled([*pool, 2 + seed % 101])))


@lru_cache
def edges(dtype: DType) -> tuple[complex, ...]:
    """Values at the ends of the dtype, and just past the ends of narrower ones."""
    if KINDS[dtype] == "c":
        parts = edges(_PARTS[dtype])
        pairs = zip(parts, parts[3:] + parts[:3], strict=True)
        return (*(complex(a.real, b.real) for a, b in pairs), 1j, complex(0.0, -0.0))
    if KINDS[dtype] == "f":
        info = ml_dtypes.finfo(NUMPY[dtype])
        largest, least = float(info.max), float(info.smallest_subnormal)
        inexact = float(np.array(1 / 3).astype(NUMPY[dtype]))
        special = map(float, ("nan", "inf", "-inf", "-0.0", "0.0"))
        return (*special, largest, least, -3 * least, 1 + float(info.eps), -inexact)
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    past = [2**bits + 1 for bits in (7, 8, 16, 24, 31, 32, 53, 63) if 2**bits < high][-4:]
    middle = -1 if low else high // 2 + 1
    if not past:
        return low, high, 0, 1, high - 1, middle, low + 1
    return low, high, 0, 1, high - 1, middle, *past, -past[-1] if low else 0


@lru_cache
def wide(dtype: DType) -> tuple[complex, ...]:
    """Distinct values that use every bit, so that a trip through any other type changes them."""
    if KINDS[dtype] == "c":
        parts = wide(_PARTS[dtype])
        return tuple(complex(a.real, b.real) for a, b in zip(parts, parts[::-1], strict=True))
    top = 2 ** exact_bits(dtype) - 1
    odd = [(top - 2 * k * (top // 97)) * (-1 if k % 3 == 1 else 1) for k in range(22)]
    if KINDS[dtype] == "f":
        reach = {"float16": 2, "float64": 40}.get(dtype, 8)
        return tuple(n / (top + 1) * 2.0 ** (reach * (k % 7 - 2)) for k, n in enumerate(odd))
    return tuple(map(abs, odd)) if KINDS[dtype] == "u" else tuple(odd)


@lru_cache(maxsize=4096)
def summands(dtype: DType, data: str, seed: int, terms: int) -> tuple[Contents, Contents]:
    """A target and addends such that any `terms` addends sum exactly, in any order.

    The target takes up to half of the dtype's exact range, and the addends the other half.
    """
    if dtype == "bool":
        return (False, False, True, False, False)[seed % 3 :], (True, True, False, True, True)
    dice, half = Dice(seed), 2 ** (exact_bits(dtype) - 1) - 1
    each = max(1, half // terms)
    if data != "wide":
        half, each = min(half, 60), min(each, 9)
    scale = 0.25 if KINDS[dtype] in "fc" and data in ("edges", "nans") else 1
    signed = KINDS[dtype] != "u" and data != "count"

    def numbers(top: int, count: int) -> tuple[Number, ...]:
        def one() -> float:
            return (top - dice.below(min(top, 60))) * (
                -scale if signed and dice.below(2) else scale
            )

        made = [complex(one(), one()) if KINDS[dtype] == "c" else one() for _ in range(count)]
        return tuple(map(to_number, made))

    return numbers(half, 13), numbers(each, 11)


@lru_cache(maxsize=4096)
def convertible(source: DType, target: DType, data: str, seed: int) -> Contents:
    """Values of `source` whose cast to `target` the specification defines."""
    kinds = KINDS[source] + KINDS[target]
    if source == "bool":
        return Count(seed)
    pool: list[complex]
    if kinds[0] in "fc" and kinds[1] in "iu":
        top = 2 ** min(exact_bits(source), exact_bits(target), 62) - 1
        pool = [0.75, 1.5, 2.5, 3.75, 100, 27.25, top, top - 2]
        pool += [-0.75, -1.5, -2.5, -top] if kinds[1] == "i" else []
    elif data == "count" and kinds[1] != "b":
        return Count(100 + seed % 13)
    elif data == "wide":
        pool = list(wide(source))
    else:
        pool = [n for n in edges(source) if n == n or kinds[1] == "b"]
    return tuple(map(to_number, Dice(seed).shuffled(pool)))
