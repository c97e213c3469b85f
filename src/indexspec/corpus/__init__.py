"""The corpus: a fixed set of cases, the same on every machine and for every backend."""

from collections.abc import Sequence
from functools import cache

from indexspec.corpus import catalogue, exhaustive, huge, mingled, named, refusals, sizes
from indexspec.corpus.family import Family

__all__ = ["Family", "families"]


@cache
def families() -> Sequence[Family]:
    """Every family, with the likeliest failures first and the costliest cases last."""
    return (
        named.founding(),
        *named.examples(),
        *catalogue.operations(),
        *exhaustive.families(),
        *catalogue.features(),
        *sizes.medium(),
        *refusals.families(),
        *mingled.families(),
        *sizes.large(),
        *huge.families(),
    )
