"""Covering arrays of strength three, built by algebra so that they cost no search.

Bush's construction: a row is a polynomial of degree two over the integers modulo a prime, and a
column is its value at one point. Three points fix a polynomial, so any three of the prime + 1
columns show every triple of symbols exactly once.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from indexspec.model.dtypes import Values


def columns(factors: Sequence[Sequence[Any]], prime: int, seed: int) -> list[list[Any]]:
    """A column of prime ** 3 levels for each factor, with the rows in a seeded order.

    Every triple of levels occurs among the first prime + 1 factors, for those with fewer than
    `prime` levels. A wider factor shares symbols between levels, and a later one is drawn at
    random. Listing a level more than once makes it commoner.
    """
    # NumPy has frozen the streams of RandomState, unlike those of its newer generators.
    random = np.random.RandomState(seed)
    rows = random.permutation(prime**3)
    a, b, c = rows // prime**2, rows // prime % prime, rows % prime
    made = []
    for point, levels in enumerate(factors):
        if point < prime:
            symbols = (a * point * point + b * point + c) % prime
        else:
            symbols = a if point == prime else random.permutation(rows) % prime
        # Relabelling keeps the strength, and gives each seed other combinations of four.
        made.append(_levels(random.permutation(prime)[symbols], levels, prime, random))
    return made


def _levels(
    symbols: Values, levels: Sequence[Any], prime: int, random: np.random.RandomState
) -> list[Any]:
    weights = Counter(levels)
    distinct = list(weights)
    chance = random.random_sample(len(symbols))
    if len(distinct) >= prime:
        sharing = (len(levels) - 1 - symbols) // prime + 1
        pool = distinct + list((weights - Counter(distinct)).elements())
        return [pool[i] for i in (symbols + (chance * sharing).astype(int) * prime).tolist()]
    # Each level owns a symbol. The symbols left over go to the levels whose weight asks for more.
    owed = np.cumsum([max(0, weight * prime - len(levels)) for weight in weights.values()])
    spare = np.searchsorted(owed, chance * owed[-1], side="right")
    return [distinct[i] for i in np.where(symbols < len(distinct), symbols, spare).tolist()]
