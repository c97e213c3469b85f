"""The corpus: a fixed set of cases, the same on every machine and for every backend."""

from collections.abc import Sequence
from functools import cache
from hashlib import blake2b

import msgspec

from indexspec.corpus.design import subsets
from indexspec.corpus.design.family import Family
from indexspec.corpus.families import (
    catalogue,
    combined,
    common,
    composed,
    exhaustive,
    huge,
    indexers,
    named,
    refusals,
    sizes,
)

__all__ = ["Family", "all_families", "fingerprint"]


@cache
def all_families() -> Sequence[Family]:
    """Every family, with the likeliest failures first and the costliest cases last."""
    return (
        named.founding(),
        *named.examples(),
        common.keys(),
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


@cache
def fingerprint() -> str:
    """Of the cases, to tell a list of them that has gone out of date."""
    # The file of subsets holds a digest of each family that it chooses from.
    hashed = blake2b(msgspec.json.encode(subsets.stored()), digest_size=4)
    for family in all_families():
        if family.runs_whole:
            hashed.update(family.digest()[0].encode())
    return hashed.hexdigest()
