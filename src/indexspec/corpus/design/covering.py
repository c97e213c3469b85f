"""An endless covering array, in an order that makes each of its prefixes a covering array too.

A row is a polynomial of degree two modulo 17, and a column is its value at one point (Bush's
construction). The rows come by degree (Faure's order): the 17 constants show every symbol in each
column, the 17 ** 2 lines every pair in any two columns, and all 17 ** 3 every triple in any three.
No pair comes twice before all have come, nor any triple, so no search could order them better.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from indexspec.model.dtypes import Values

# The smallest prime that gives each dtype a symbol of its own.
SYMBOLS = 17


def rows(factors: Sequence[Sequence[Any]], seed: int) -> Iterator[tuple[Any, ...]]:
    """Rows with a level of each factor. Listing a level more than once makes it commoner.

    The first 17 factors are crossed as the symbols are, unless one has too many levels to give each
    a symbol. Later factors are shuffled. After the triples, it starts again with other symbols.
    """
    # NumPy has frozen the streams of RandomState, unlike those of its newer generators.
    random = np.random.RandomState(seed)
    linear, constant = np.divmod(np.arange(SYMBOLS**2), SYMBOLS)
    while True:
        labels = [random.permutation(SYMBOLS) for _ in factors]
        for quadratic in range(SYMBOLS):
            columns = []
            for point, levels in enumerate(factors):
                if point < SYMBOLS:
                    values = (quadratic * point**2 + linear * point + constant) % SYMBOLS
                else:
                    values = random.random_sample((SYMBOLS, SYMBOLS)).argsort().ravel()
                columns.append(_levels(labels[point][values], levels, random))
            yield from zip(*columns, strict=True)


def _levels(symbols: Values, levels: Sequence[Any], random: np.random.RandomState) -> list[Any]:
    """The level that each of a column's symbols stands for."""
    weights = Counter(levels)
    distinct = list(weights)
    chance = random.random_sample(len(symbols))
    if len(distinct) >= SYMBOLS or len(levels) > 2 * SYMBOLS:
        # Levels share symbols, since a symbol for each would be too many or undo their weights.
        pool = distinct + list((weights - Counter(distinct)).elements())
        sharing = (len(pool) - 1 - symbols) // SYMBOLS + 1
        return [pool[i] for i in (symbols + (chance * sharing).astype(int) * SYMBOLS).tolist()]
    # Each level owns a symbol. The symbols left over go to the levels whose weight asks for more.
    owed = np.cumsum([max(0, weight * SYMBOLS - len(levels)) for weight in weights.values()])
    spare = np.searchsorted(owed, chance * owed[-1], side="right")
    return [distinct[i] for i in np.where(symbols < len(distinct), symbols, spare).tolist()]
