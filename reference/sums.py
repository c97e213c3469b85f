"""How far the order of its additions may move a float sum (write.accumulate)."""

import ml_dtypes
import numpy as np

from indexspec.model.dtypes import Values
from indexspec.model.outcome import Permitted, Summed


def slack(answer: Permitted, even_if_fixed: bool = False) -> Values:
    """For each element of the result, flat. It is 0 where every order gives the same bits."""
    return np.concatenate([_slack(own, even_if_fixed) for own in answer.summed])


def within(allowed: Values, got: Values, expected: Values) -> Values:
    with np.errstate(all="ignore"):
        apart = abs(got.astype(np.complex128) - expected.astype(np.complex128))
    return np.asarray((allowed > 0) & ((apart <= allowed) | np.isinf(allowed)))


def _slack(summed: Summed, even_if_fixed: bool) -> Values:
    """Two orders of adding n terms differ by at most about n * eps * the sum of their sizes."""
    x, limits = summed.x, ml_dtypes.finfo(summed.x.real.dtype)
    chosen, groups = np.unique(summed.positions, return_inverse=True)
    groups = np.append(np.arange(chosen.size), groups)
    counts, allowed = np.bincount(groups), np.zeros(x.size)
    with np.errstate(all="ignore"):
        terms = np.append(x.take(chosen), summed.addends).astype(np.complex128)
        for part in (terms.real, terms.imag)[: 1 + (x.dtype.kind == "c")]:
            amounts = np.where(np.isfinite(part), abs(part), 0)
            sizes, units = np.bincount(groups, amounts), np.full(chosen.size, np.inf)
            np.minimum.at(units, groups, _lowest_bits(amounts))
            bound = 2 * counts * (float(limits.eps) * sizes + float(limits.tiny))
            bound[~(sizes + bound < float(limits.max))] = np.inf
            exact = (sizes <= units * 2.0 ** (limits.nmant + 1)) & (sizes <= float(limits.max))
            allowed[chosen] += bound if even_if_fixed else np.where(exact | (counts < 3), 0, bound)
    return allowed


def _lowest_bits(amounts: Values) -> Values:
    """The largest power of two that divides each."""
    fractions, exponents = np.frexp(amounts)
    whole = np.ldexp(fractions, 53).astype(np.int64)
    return np.where(whole, np.ldexp((whole & -whole).astype(np.float64), exponents - 53), np.inf)
