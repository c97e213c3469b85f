"""The corpus: a fixed set of cases, the same on every machine and for every backend."""

from collections.abc import Sequence
from functools import cache

from indexspec.corpus.design.family import Family
from indexspec.corpus.families import (
    catalogue,
    combined,
    composed,
    exhaustive,
    huge,
    indexers,
    named,
    refusals,
    sizes,
)

__all__ = ["Family", "all_families"]


@cache
def all_families() -> Sequence[Family]:
    """Every family, with the likeliest failures first and the costliest cases last."""
    return (
        named.founding(),
        *named.examples(),
        *catalogue.operations(),
        *exhaustive.families(),
        *catalogue.features(),
        *indexers.families(),
        *composed.programs(),
        *composed.reductions(),
        *composed.transforms(),
        *composed.operands(),
        *sizes.medium(),
        *refusals.families(),
        *combined.families(),
        *sizes.large(),
        *huge.families(),
    )
