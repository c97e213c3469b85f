"""How far the order of its additions may move a float sum (write.accumulate, grad.repeated)."""

from typing import NamedTuple

import ml_dtypes
import numpy as np

from indexspec.model.dtypes import Values
from indexspec.model.outcome import Output, Summed


class Bounds(NamedTuple):
    """For each element of a result, flat. Both ends are NaN where every order agrees."""

    low: Values
    high: Values
    blind: Values  # rounding could lose all of the sum, or overflow


def is_inexact(output: Output) -> bool:
    """Whether some element depends on the order of its additions."""
    return any((~np.isnan(bounds.low)).any() for bounds in _parts(output, False))


def is_blind(output: Output) -> bool:
    """Whether the bounds of some element are too wide to show that a term is lost."""
    if all(map(_is_small, output.summed)):
        return False
    return any(bounds.blind.any() for bounds in _parts(output, False))


def within(output: Output, got: Values, any_precision: bool = False) -> Values:
    """A flat mask of the elements that some order of addition may give.

    With `any_precision` the terms may also have been added before they were rounded to the dtype.
    """
    got, expected = got.reshape(-1), output.results[0].reshape(-1)
    fine = np.ones(got.size, bool)
    parts = _parts(output, any_precision)
    for part, bounds in zip((np.real, np.imag), parts, strict=False):
        with np.errstate(all="ignore"):
            found, right = part(got).astype(np.float64), part(expected).astype(np.float64)
        unbounded = np.isneginf(bounds.low) & np.isposinf(bounds.high)
        fine &= (found == right) | unbounded | ((bounds.low <= found) & (found <= bounds.high))
    varies = np.any([~np.isnan(bounds.low) for bounds in parts], axis=0)
    return np.asarray(fine & varies)


def _is_small(summed: Summed) -> bool:
    """A quick test that nearly every sum meets."""
    limits, count = ml_dtypes.finfo(summed.x.real.dtype), summed.positions.size + 1
    if count * float(limits.eps) > 0.5:
        return False
    with np.errstate(all="ignore"):
        terms = summed.x.take(summed.positions), summed.addends
        largest = max(float(abs(values).max(initial=0)) for values in terms)
    return 2 * count * largest < float(limits.max)


def _parts(output: Output, any_precision: bool) -> list[Bounds]:
    """The bounds of the real part, and then of any imaginary part, over all members of a batch."""
    found = []
    for part in (np.real, np.imag) if output.results[0].dtype.kind == "c" else (np.real,):
        members = [
            _bounds(Summed(part(x), positions, part(addends)), any_precision)
            for x, positions, addends in output.summed
        ]
        found.append(Bounds(*map(np.concatenate, zip(*members, strict=True))))
    return found


def _bounds(summed: Summed, any_precision: bool) -> Bounds:
    """Each addition that rounds can be off by a factor of 1 + eps."""
    limits = ml_dtypes.finfo(summed.x.dtype)
    eps, tiny, most = float(limits.eps), float(limits.tiny), float(limits.max)
    chosen, groups = np.unique(summed.positions, return_inverse=True)
    groups = np.append(np.arange(chosen.size), groups)

    def each(join: np.ufunc, start: float, values: Values) -> Values:
        join.at(joined := np.full(chosen.size, start), groups, values)
        return joined

    with np.errstate(all="ignore"):
        start = summed.x.take(chosen).astype(np.float64)
        terms = np.append(start, summed.addends.astype(np.float64))
        amounts = np.where(np.isfinite(terms), abs(terms), 0)
        total, size = np.bincount(groups, terms), np.bincount(groups, amounts)
        count, largest = np.bincount(groups), each(np.maximum, 0.0, amounts)
        # No sum up to this size rounds, and no sum of so many terms is larger.
        exact_size = each(np.minimum, np.inf, _lowest_bits(amounts)) * 2.0 ** (limits.nmant + 1)
        exact_terms = np.clip(exact_size // np.maximum(largest, tiny), 1, count)
        roundings = 2 * count if any_precision else count - np.nan_to_num(exact_terms, nan=1)
        error = size * np.expm1(roundings * np.log1p(eps)) + 2 * count * tiny

        overflows = ~(size + error < most)
        low = np.where(overflows, -np.inf, total - error)
        high = np.where(overflows, np.inf, total + error)
        # Rounding is monotonic, so terms of one sign add up to no less than the largest.
        least = np.where(largest < tiny, 0, largest * (1 - eps))
        low = np.where(each(np.minimum, 0.0, terms) == 0, np.maximum(low, least), low)
        high = np.where(each(np.maximum, 0.0, terms) == 0, np.minimum(high, -least), high)

    fixed = (count < 3) | ((size <= exact_size) & (size <= most))
    varies = np.ones(chosen.size, bool) if any_precision else ~fixed
    unset = np.full(summed.x.size, np.nan)
    bounds = Bounds(unset, unset.copy(), np.zeros(unset.size, bool))
    bounds.low[chosen[varies]] = low[varies]
    bounds.high[chosen[varies]] = high[varies]
    bounds.blind[chosen[varies]] = (overflows | (error >= size))[varies]
    return bounds


def _lowest_bits(amounts: Values) -> Values:
    """The largest power of two that divides each."""
    fractions, exponents = np.frexp(amounts)
    whole = np.ldexp(fractions, 53).astype(np.int64)
    return np.where(whole, np.ldexp((whole & -whole).astype(np.float64), exponents - 53), np.inf)
