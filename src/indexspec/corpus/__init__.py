"""The corpus: a fixed set of cases, the same on every machine and for every backend."""

from collections.abc import Sequence
from functools import cache
from hashlib import blake2b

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
    others,
    refusals,
    sizes,
)
from indexspec.model.stored import encode

__all__ = ["Family", "all_families", "fingerprint"]

# Building every case would take seconds, and a change to a family nearly always shows at its start.
_FINGERPRINTED_FORMS = 50


@cache
def all_families() -> Sequence[Family]:
    """Every family, with the likeliest failures first and the costliest cases last."""
    return (
        named.founding(),
        *named.examples(),
        common.keys(),
        *catalogue.operations(),
        *others.families(),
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
    hashed = blake2b(digest_size=4)
    for family in all_families():
        hashed.update(f"{family.name} {family.size}".encode())
        for case in family.cases("standard", _FINGERPRINTED_FORMS):
            hashed.update(encode(case))
    return hashed.hexdigest()
