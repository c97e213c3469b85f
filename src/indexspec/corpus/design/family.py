"""A family: cases in one order, of which a tier, or a backend's subset of it, takes the first."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from operator import itemgetter
from typing import Any, NamedTuple
from zlib import crc32

from msgspec.structs import replace

from indexspec.corpus.build import build
from indexspec.corpus.build.traits import Dice, Traits
from indexspec.corpus.design import covering
from indexspec.model.case import TIERS, Case, Tier
from indexspec.model.stored import encode, form

Factors = Mapping[str, Sequence[Any]]

# How many times its size a family runs.
_SHARES: Mapping[Tier, float] = {"quick": 1 / 11, "standard": 1, "full": 32}
# A backend's `forms` are of a family of this size. Others run in proportion.
_TYPICAL_SIZE = 500

_SIBLING_EVERY = 7
# What a sibling takes from the row before its own, beside new contents: one thing that a cache's
# key may leave out. Where the action has no use for it, only the contents change.
_BORROWED = (
    ("layout",),
    ("integer", "entries", "mask"),
    ("step", "start", "stop", "mode"),
    ("layout", "index_layout", "value_layout"),
    ("dtype", "index_dtype"),
    ("value_form", "axis"),
)
_CONTENTS = ("data", "entries", "value_data")
_REFILLED_ELEMENTS = 2**18


def _nothing_omitted(tier: Tier) -> list[str]:
    return []


class Row(NamedTuple):
    """A row of a design, which is built into a case only if it is run."""

    traits: Traits
    factors: Factors

    def cases(self, refills: int) -> Iterator[Case]:
        """Its case, and then up to so many of the same form with other contents."""
        case = build(self.traits)
        yield case
        # A program's form does not settle its graph.
        if not refills or not case.is_one_call or case.elements >= _REFILLED_ELEMENTS:
            return
        dice = Dice(self.traits.salt + self.traits.seed)
        for _ in range(refills):
            contents = {trait: dice.pick(self.factors[trait]) for trait in _CONTENTS}
            refilled = build(replace(self.traits, **contents))
            if form(refilled) == form(case):
                yield refilled


@dataclass(frozen=True)
class Family:
    name: str
    rows: Callable[[], Iterable[Case | Row]]  # in order, and perhaps without end
    size: int | None = None  # its rows in the standard tier; None if every run takes them all
    first_tier: Tier = "quick"
    subset_weight: int = 1  # a subset takes so many times its usual part of this family
    # What this machine's memory leaves out of a tier.
    omissions: Callable[[Tier], list[str]] = _nothing_omitted
    designs: Sequence["Design"] = ()
    giant: bool = False  # in the full tier, as large as memory allows

    def length(self, tier: Tier, forms: int | None = None) -> int | None:
        """How many rows a tier takes, on a backend with so many `forms`. None is all of them."""
        if TIERS.index(tier) < TIERS.index(self.first_tier):
            return 0
        if self.size is None:
            return None
        share = _SHARES[tier]
        if forms is not None:
            share = min(share, self.subset_weight * forms / _TYPICAL_SIZE)
        return max(1, round(self.size * share))

    def cases(self, tier: Tier, forms: int | None = None, refills: int = 0) -> Iterator[Case]:
        """The same distinct cases in the same order, on every machine."""
        seen = set()
        for row in islice(self.rows(), self.length(tier, forms)):
            for case in [row] if isinstance(row, Case) else row.cases(refills):
                # Only the hash is kept: a clash among 64 bits is not to be expected.
                if (fingerprint := hash(encode(case))) not in seen:
                    seen.add(fingerprint)
                    yield case


@dataclass(frozen=True)
class Design:
    """A covering array of the factors, which come in order of importance."""

    size: int  # its rows in the standard tier
    factors: Factors
    # Actions to enumerate: the rows take them in turn, in place of the factor "action".
    each: Sequence[Any] = field(default=(), repr=False)

    def rows(self, family: str, place: int) -> Iterator[Traits]:
        seed = crc32(f"{family} {place}".encode())
        varied = {trait: options for trait, options in self.factors.items() if len(options) > 1}
        fixed = {trait: options[0] for trait, options in self.factors.items() if len(options) == 1}
        plain = Traits(**fixed, seed=contents_seed(family))
        actions = cycle(Dice(seed).shuffled(self.each))
        for salt, row in enumerate(covering.rows(list(varied.values()), seed), seed << 16):
            chosen = dict(zip(varied, row, strict=True))
            if self.each:
                chosen["action"] = next(actions)
            yield replace(plain, **chosen, salt=salt)


def contents_seed(name: str) -> int:
    """Families hold different values, so that two of them never arrive at the same case."""
    return crc32(name.encode()) % 997


def designed(name: str, *designs: Design, first_tier: Tier = "quick") -> Family:
    """The designs' rows, interleaved so that any prefix has them in proportion to their sizes."""

    def placed(place: int, design: Design) -> Iterator[tuple[float, Row]]:
        for number, traits in _with_siblings(design.rows(name, place)):
            yield (number + 0.5) / design.size, Row(traits, design.factors)

    def rows() -> Iterator[Row]:
        each = [placed(place, design) for place, design in enumerate(designs)]
        return (row for _, row in heapq.merge(*each, key=itemgetter(0)))

    size = sum(design.size for design in designs)
    return Family(name, rows, size, first_tier, designs=designs)


def _with_siblings(rows: Iterable[Traits]) -> Iterator[tuple[int, Traits]]:
    """Follow some rows with the same shapes again, which shows a cache that has gone stale.

    A sibling has the number of its row, so that nothing is interleaved between them.
    """
    earlier, borrowed = Traits(), cycle(_BORROWED)
    for number, traits in enumerate(rows):
        yield number, traits
        if (number + 1) % _SIBLING_EVERY == 0 and traits.length < 12_000:
            changes = {trait: getattr(earlier, trait) for trait in next(borrowed)}
            yield number, replace(traits, seed=traits.seed + 1013, **changes)
        earlier = traits
