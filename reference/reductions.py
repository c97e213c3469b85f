"""Writes that join all the values sent to a position."""

import ml_dtypes
import numpy as np

from indexspec.model.dtypes import Values, kind
from indexspec.model.operations import Combine
from indexspec.reference.trace import Trace

CLAUSES: dict[Combine, str] = {
    "multiply": "reduce.multiply",
    "min": "reduce.extreme",
    "max": "reduce.extreme",
    "mean": "reduce.mean",
}


def reduce(
    flat: Values, positions: Values, values: Values, combine: Combine, with_self: bool, trace: Trace
) -> None:
    """Change `flat`. `with_self` says whether its elements are among those joined."""
    if combine == "accumulate" and with_self and flat.dtype.kind not in "iu":
        np.add.at(flat, positions, values)
        return
    chosen, groups = np.unique(positions, return_inverse=True)
    if with_self:
        groups, values = np.append(np.arange(chosen.size), groups), np.append(flat[chosen], values)
    order = np.argsort(groups, kind="stable")
    values, starts = values[order], np.searchsorted(groups[order], np.arange(chosen.size))
    if not with_self:
        trace.apply("reduce.without-self")
    if chosen.size:
        flat[chosen] = _joined(values, starts, combine, trace)


def _joined(values: Values, starts: Values, combine: Combine, trace: Trace) -> Values:
    """One element for each run of the values."""
    if combine in ("min", "max"):
        return _extreme(values, starts, np.minimum if combine == "min" else np.maximum, trace)
    if combine == "mean":
        return _mean(values, starts, trace)
    join = np.multiply if combine == "multiply" else np.add
    joined: Values = join.reduceat(values, starts, dtype=values.dtype)
    if kind(values.dtype) in "iu" and _overflows(join, values, starts, joined):
        trace.apply("reduce.overflow")
    if kind(values.dtype) in "fc" and combine == "multiply" and not _exact_product(values, starts):
        trace.undefined("reduce.multiply")
    return joined


def _extreme(values: Values, starts: Values, choose: np.ufunc, trace: Trace) -> Values:
    if kind(values.dtype) == "c":
        trace.undefined("reduce.extreme")
    if (values != values).any():
        trace.apply("reduce.nan")
    return np.asarray(choose.reduceat(values, starts))


def _mean(values: Values, starts: Values, trace: Trace) -> Values:
    counts, dtype = np.diff(starts, append=values.size), values.dtype
    if kind(dtype) in "bc":
        trace.undefined("reduce.mean")
        return values[starts]
    wide = np.where(np.isfinite(values), values.astype(np.float64), 0)
    sums = np.add.reduceat(values.astype(np.float64), starts)
    # Whole numbers whose every partial sum the dtype holds.
    most = np.add.reduceat(np.abs(wide), starts).max()
    exact = (wide % 1 == 0).all() and max(most, counts.max()) <= whole_numbers(dtype)
    means = sums / counts if kind(dtype) == "f" else sums // counts
    if not exact or (means[np.isfinite(means)] % 1).any():
        trace.undefined("reduce.mean")
    return np.asarray(means.astype(dtype))


def whole_numbers(dtype: np.dtype[np.generic]) -> float:
    """Up to which the dtype holds every one."""
    if kind(dtype) in "iu":
        return min(np.iinfo(dtype.str).max, 2.0**53)
    return float(2 ** (ml_dtypes.finfo(dtype).nmant + 1))


def _overflows(join: np.ufunc, values: Values, starts: Values, joined: Values) -> bool:
    """A wrap moves a number by at least a half of the dtype's range, which no rounding does."""
    unwrapped = join.reduceat(values.astype(np.float64), starts)
    return bool((np.abs(unwrapped - joined) > np.iinfo(values.dtype).max / 2).any())


def _exact_product(values: Values, starts: Values) -> bool:
    """Whether the finite factors give one product in any order: whole, and never too large."""
    finite = np.isfinite(values)
    parts = np.where(finite, values.astype(np.complex128), 1)
    if (kind(values.dtype) == "c" and not finite.all()) or (np.round(parts) != parts).any():
        return False
    most = np.multiply.reduceat(np.maximum(np.abs(parts.real) + np.abs(parts.imag), 1), starts)
    return bool(most.max() <= whole_numbers(values.real.dtype))
