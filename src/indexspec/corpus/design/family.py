"""A family of cases, and the covering designs that most families are made of."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, cycle, islice, repeat
from typing import Any
from zlib import crc32

from msgspec.structs import astuple, replace

from indexspec.corpus.build import build
from indexspec.corpus.build.traits import Dice, Traits
from indexspec.corpus.design import covering
from indexspec.model.case import Case, Tier, encode

Factors = Mapping[str, Sequence[Any]]

_FULL_ROUNDS = 10
QUICK_SHARE = 28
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


def _nothing_omitted(tier: Tier) -> list[str]:
    return []


@dataclass(frozen=True)
class Family:
    name: str
    source: Callable[[Tier], Iterable[Case]]
    whole: bool = False  # never subsampled, even for a backend that compiles each case
    exemplary: bool = False  # subsampled only in the quick tier
    # What this machine's memory leaves out of a tier.
    omissions: Callable[[Tier], list[str]] = _nothing_omitted
    designs: Sequence["Design"] = ()

    def cases(self, tier: Tier) -> Iterator[Case]:
        """The same distinct cases in the same order, on every machine and for every backend."""
        seen = set()
        for case in self.source(tier):
            # Only the hash is kept: a clash among 64 bits is not to be expected.
            if (fingerprint := hash(encode(case))) not in seen:
                seen.add(fingerprint)
                yield case


@dataclass(frozen=True)
class Design:
    """A covering array of prime ** 3 rows. The factors come in order of importance."""

    prime: int
    factors: Factors
    # Actions to enumerate: the design then has a row for each, with the other factors cycling.
    each: Sequence[Any] = field(default=(), repr=False)
    rows: int | None = None  # only this many, where cases are too costly for a whole array
    quick: bool = True

    def traits(self, name: str, round_: int) -> Iterator[Traits]:
        varied = {trait: levels for trait, levels in self.factors.items() if len(levels) > 1}
        seed = crc32(f"{name} {round_}".encode())
        made = covering.columns(list(varied.values()), self.prime, seed)
        columns: dict[str, Iterable[Any]] = dict(zip(varied, made, strict=True))
        if self.each:
            columns = {trait: cycle(column) for trait, column in columns.items()}
            columns["action"] = Dice(seed).shuffled(self.each)
        columns["salt"] = count(seed << 16)
        columns["seed"] = repeat(contents_seed(name.partition(" ")[0]))
        fixed = Traits(**{trait: levels[0] for trait, levels in self.factors.items() if levels})
        fields = zip(Traits.__struct_fields__, astuple(fixed), strict=True)
        rows = map(Traits, *(columns.get(trait, repeat(level)) for trait, level in fields))
        return islice(rows, self.rows)

    def __len__(self) -> int:
        return self.rows or len(self.each) or self.prime**3


def contents_seed(name: str) -> int:
    """Families hold different values, so that two of them never arrive at the same case."""
    return crc32(name.encode()) % 997


def designed(name: str, *designs: Design, rounds: int = _FULL_ROUNDS) -> Family:
    """The quick tier is the start of each design, and the full tier adds further rounds."""

    def source(tier: Tier) -> Iterator[Case]:
        for round_ in range(rounds if tier == "full" else 1):
            for place, design in enumerate(designs):
                rows = design.traits(f"{name} {place}", round_)
                if tier == "quick":
                    rows = islice(rows, -(-len(design) // QUICK_SHARE) if design.quick else 0)
                yield from map(build, _with_siblings(rows))

    return Family(name, source, designs=designs)


def _with_siblings(rows: Iterable[Traits]) -> Iterator[Traits]:
    """Follow some rows with the same shapes again, which shows a cache that has gone stale."""
    earlier = Traits()
    for row, traits in enumerate(rows):
        yield traits
        if row % _SIBLING_EVERY == 0 and traits.length < 12_000:
            borrowed = _BORROWED[row // _SIBLING_EVERY % len(_BORROWED)]
            changes = {trait: getattr(earlier, trait) for trait in borrowed}
            yield replace(traits, seed=traits.seed + 1013, **changes)
        earlier = traits
