"""A family of cases, and the covering designs that most families are made of."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import compress, count, cycle, islice, repeat
from typing import Any
from zlib import crc32

from msgspec.structs import astuple, replace

from indexspec.corpus.build import build
from indexspec.corpus.build.traits import Dice, Traits
from indexspec.corpus.design import covering, subsets
from indexspec.model.case import Case, Tier
from indexspec.model.stored import encode, form

Factors = Mapping[str, Sequence[Any]]

_FULL_ROUNDS = 10
_QUICK_SHARE = 34
_SIBLING_EVERY = 7
_CONTENTS = ("data", "entries", "value_data")
_REFILLED_ELEMENTS = 2**18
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
    # For "standard", all the rows that the standard tier and the subsets are chosen from.
    source: Callable[[Tier], Iterable[Case | Traits]]
    whole: bool = False  # never subsampled, even for a backend that compiles each case
    unsampled: bool = False  # no subset is chosen from it: each backend runs all that it can say
    # What this machine's memory leaves out of a tier.
    omissions: Callable[[Tier], list[str]] = _nothing_omitted
    designs: Sequence["Design"] = ()
    giant: bool = False  # in the full tier, as large as memory allows

    def cases(self, tier: Tier, subset: str = subsets.EVERY) -> Iterator[Case]:
        """The same distinct cases in the same order, on every machine."""
        seen = set()
        for case in map(built, self._rows(tier, subset)):
            # Only the hash is kept: a clash among 64 bits is not to be expected.
            if (fingerprint := hash(encode(case))) not in seen:
                seen.add(fingerprint)
                yield case

    def digest(self) -> tuple[str, int]:
        """Of the rows that subsets are chosen from, with their number."""
        rows = [encode(built(row)) for row in self.source("standard")]
        return blake2b(b"".join(rows), digest_size=5).hexdigest(), len(rows)

    @property
    def runs_whole(self) -> bool:
        return self.whole or self.unsampled

    def _rows(self, tier: Tier, subset: str) -> Iterable[Case | Traits]:
        if subset == subsets.EVERY and tier != "standard":
            return self.source(tier)
        if self.runs_whole:
            return self.source(tier)
        chosen = subsets.chosen(subset, self.name, tier)
        if chosen is None:
            return self.source(tier)
        if refills := subsets.stored().subsets[subset].refills:
            return _refilled(self.source("standard"), chosen, refills)
        return compress(self.source("standard"), chosen)


def _refilled(rows: Iterable[Case | Traits], chosen: Iterable[bool], most: int) -> Iterator[Case]:
    """Each chosen row, and then its form again with the contents of the rows before it."""
    earlier: deque[Traits] = deque(maxlen=most)
    for row, wanted in zip(rows, chosen, strict=False):
        if wanted:
            yield (case := built(row))
        if not isinstance(row, Traits):
            continue
        # A program's form does not settle its graph.
        again_too = wanted and case.elements < _REFILLED_ELEMENTS and case.is_one_call
        for other in earlier if again_too else ():
            if row.salt - other.salt in range(most + 1):  # of the same design
                again = build(replace(row, **{name: getattr(other, name) for name in _CONTENTS}))
                if form(again) == form(case):
                    yield again
        earlier.append(row)


def built(row: Case | Traits) -> Case:
    return row if isinstance(row, Case) else build(row)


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

    def source(tier: Tier) -> Iterator[Traits]:
        for round_ in range(rounds if tier == "full" else 1):
            for place, design in enumerate(designs):
                rows = design.traits(f"{name} {place}", round_)
                if tier == "quick":
                    rows = islice(rows, -(-len(design) // _QUICK_SHARE) if design.quick else 0)
                yield from _with_siblings(rows)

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
