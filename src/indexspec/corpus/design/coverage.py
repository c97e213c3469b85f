"""Which combinations of conditions the emitted cases really reach.

Conditions are read from each Case, not from the traits that asked for it, so whatever a builder
had to adjust to make a case valid counts against it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from indexspec.model.case import Array, Case
from indexspec.model.dtypes import SMALL_FLOATS
from indexspec.model.features import needed
from indexspec.model.outcome import Permitted
from indexspec.model.properties import PROPERTIES

# A property and one of its bands, such as ("dtype", "bool") or ("size", ">4096").
Condition = tuple[str, object]

_NO_ANSWER = Permitted(())


@dataclass
class Reach:
    """A combination counts as possible when each pair of its conditions occurs in some case."""

    reached: int = 0
    missed: list[tuple[Condition, ...]] = field(default_factory=list)

    @property
    def possible(self) -> int:
        return self.reached + len(self.missed)

    @property
    def share(self) -> float:
        return self.reached / self.possible


def operation(case: Case) -> str:
    """The operation, with brackets told apart by their most advanced entry; or the kind of case."""
    if features := needed(case):
        return features[0]
    if not case.operation.brackets:
        return case.op
    arrays = [entry for entry in case.key if isinstance(entry, Array) and entry.shape]
    kind = "mask" if any(a.dtype == "bool" for a in arrays) else "array" if arrays else "basic"
    return f"{case.op} {kind}"


def conditions(case: Case) -> Iterator[Condition]:
    """An index of rank 0 counts as an integer, since its layout and dtype mean next to nothing."""
    case = case.changed(key=tuple(0 if getattr(e, "shape", 1) == () else e for e in case.key))
    for name, prop in PROPERTIES.items():
        if prop.band and not (name == "layout" and case.writes and "broadcast" in case.x.layout):
            bands = map(prop.band, prop.values(case, _NO_ANSWER))
            yield from ((name, band) for band in bands if band is not None)


def measure(cases: Iterable[Case], strengths: Iterable[int]) -> dict[int, dict[str, Reach]]:
    """For each strength and operation, the combinations of that many conditions."""
    counts: dict[str, int] = defaultdict(int)
    holders: dict[str, dict[Condition, list[int]]] = defaultdict(lambda: defaultdict(list))
    # The 8-bit floats are only moved, and are not crossed with the rest.
    for case in (case for case in cases if case.x.dtype not in SMALL_FLOATS):
        name = operation(case)
        for condition in conditions(case):
            holders[name][condition].append(counts[name])
        counts[name] += 1
    sets = {
        name: {condition: _bits(rows, counts[name]) for condition, rows in held.items()}
        for name, held in holders.items()
    }
    return {t: {name: _reach(held, t) for name, held in sets.items()} for t in strengths}


def _bits(rows: list[int], count: int) -> int:
    flags = np.zeros(count, bool)
    flags[rows] = True
    return int.from_bytes(np.packbits(flags).tobytes(), "big")


def _reach(sets: dict[Condition, int], strength: int) -> Reach:
    partners: dict[Condition, set[Condition]] = {condition: set() for condition in sets}
    for first, second in combinations(sets, 2):
        if first[0] != second[0] and sets[first] & sets[second]:
            partners[first].add(second)
    reach = Reach()

    def extend(chosen: tuple[Condition, ...], cases: int, candidates: set[Condition]) -> None:
        for condition in candidates:
            both = cases & sets[condition]
            if len(chosen) + 1 < strength:
                extend((*chosen, condition), both, candidates & partners[condition])
            elif both:
                reach.reached += 1
            else:
                reach.missed.append((*chosen, condition))

    for condition, cases in sets.items():
        extend((condition,), cases, partners[condition])
    return reach
