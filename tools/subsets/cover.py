"""A greedy cover of combinations of conditions, by what each is worth and each case costs.

A bug is taken to need an operation and up to three conditions. A combination is worth the chance
that a bug needs just that one. Once reached it keeps a part of its worth, since a bug may need a
fourth condition too.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations
from math import comb

import numpy as np

from subsets.candidates import Candidate

# How public reports of indexing bugs are spread, by a model's reading. Others have `_OTHER_GROUP`.
_GROUPS = {
    "getitem basic": 1.0,
    "getitem array": 2.5,
    "getitem mask": 1.2,
    "setitem basic": 1.5,
    "setitem array": 2.0,
    "setitem mask": 1.2,
    "accumulate": 1.0,
    "take": 0.8,
    "take_along_axis": 0.7,
    "put_along_axis": 0.4,
    "program": 9.0,
    "transform": 4.0,
    "reduction": 1.2,
    "beside eager": 0.4,
    "refused": 0.002,
}
_OTHER_GROUP = 0.2
_DIMENSIONS = {
    **{"dtype": 5.0, "layout": 4.0, "key": 4.0, "rank": 3.0, "value": 3.0, "spelling": 1.0},
    **{"template": 8.0, "main": 5.0, "step spelling": 5.0, "first step": 2.0, "last step": 2.0},
    **{"transform": 6.0, "mapped": 3.0, "combine": 3.0, "option": 1.0, "cotangent": 1.0},
    **dict.fromkeys(["index_layout", "index_dtype", "value_layout"], 2.0),
    **dict.fromkeys(["axis", "step", "value_rank", "index_rank", "index_value", "repeated"], 1.5),
    **dict.fromkeys(["data", "value data", "value form", "follows"], 1.5),
    **dict.fromkeys(["size >256", "size >4096", "size >65536"], 1.5),
}
_OTHER_DIMENSION = 0.3
# Two conditions that every case has make each pair and each single condition a triple.
_ALWAYS = 2
_ALWAYS_WORTH = 4.0
_KEPT_WORTH = 0.4
_THRESHOLD_STEP = 0.75


@cache
def _triples(count: int) -> np.ndarray:
    return np.array(list(combinations(range(count), 3))).T.copy()


class _Group:
    """The worth that is left of each triple, which stands at its combinatorial number."""

    def __init__(self, members: Sequence[Candidate], worth: float) -> None:
        counts = Counter(own for member in members for own in member.conditions)
        ordered = sorted(counts, key=str)
        self.numbers = {own: number for number, own in enumerate(ordered, _ALWAYS)}
        # Common levels are likelier to be needed, but by less than they are commoner.
        roots = {own: (counts[own] / len(members)) ** 0.5 for own in ordered}
        sums = Counter[str]()
        for (dimension, _), root in roots.items():
            sums[dimension] += root
        chances = [
            _DIMENSIONS.get(own[0], _OTHER_DIMENSION) * roots[own] / max(sums[own[0]], 1)
            for own in ordered
        ]
        each = np.array([_ALWAYS_WORTH] * _ALWAYS + chances, "float32")
        self._pairs_before = np.array([comb(n, 2) for n in range(len(each))])
        self._triples_before = np.array([comb(n, 3) for n in range(len(each))])
        pairs = np.concatenate([each[n] * each[:n] for n in range(len(each))])
        left = np.concatenate([own * pairs[: comb(n, 2)] for n, own in enumerate(each)])
        self.left = left * np.float32(worth / left.sum())

    def numbered(self, member: Candidate) -> np.ndarray:
        return np.array([*range(_ALWAYS), *map(self.numbers.get, member.conditions)])

    def places(self, numbers: np.ndarray) -> np.ndarray:
        first, second, third = _triples(len(numbers))
        places = self._triples_before[numbers].take(third)
        places += self._pairs_before[numbers].take(second)
        places += numbers.take(first)
        return places


class Cover:
    def __init__(self, candidates: Sequence[Candidate], before: Sequence[int | None]) -> None:
        """`before` has, for a candidate that follows another, the place of that one."""
        self._candidates, self._before = candidates, before
        by_group: dict[str, list[Candidate]] = {}
        for candidate in candidates:
            by_group.setdefault(candidate.group, []).append(candidate)
        self._groups = {n: _Group(own, _GROUPS.get(n, _OTHER_GROUP)) for n, own in by_group.items()}
        self._numbers = [self._groups[own.group].numbered(own) for own in candidates]
        self._bounds = np.full(len(candidates), np.inf)
        self._had: set[object] = set()
        self.chosen: dict[int, None] = {}
        self.spent = 0.0

    def _places(self, place: int) -> tuple[_Group, np.ndarray]:
        group = self._groups[self._candidates[place].group]
        return group, group.places(self._numbers[place])

    def _missing(self, place: int) -> list[int]:
        pair = self._before[place], place
        return [own for own in pair if own is not None and own not in self.chosen]

    def choose(self, place: int) -> None:
        for own in self._missing(place):
            group, places = self._places(own)
            group.left[places] *= _KEPT_WORTH
            self.chosen[own] = None
            self.spent += self._candidates[own].cost
            self._had.update(self._candidates[own].needed)

    def _merit(self, place: int) -> float:
        group, places = self._places(place)
        cost = sum(self._candidates[own].cost for own in self._missing(place))
        self._bounds[place] = merit = float(group.left.take(places).sum()) / cost
        return merit

    def extend(self, among: Sequence[int], budget: float) -> None:
        """First every clause and spelling, whatever that costs, and then the most for the rest."""
        left = [place for place in among if place not in self.chosen]
        for place in left:
            if self._bounds[place] == np.inf:
                self._merit(place)
        for place in sorted(left, key=lambda own: -self._bounds[own]):
            if not self._had.issuperset(self._candidates[place].needed):
                self.choose(place)
        for place in self._best_first(left):
            if self.spent >= budget:
                return
            self.choose(place)

    def _best_first(self, left: list[int]) -> Iterator[int]:
        """Merit only falls, so a candidate is weighed again only once its last would be enough."""
        order = np.random.RandomState(0).permutation(np.array(left, int))
        threshold = self._bounds[order].max(initial=0)
        while (order := order[[place not in self.chosen for place in order.tolist()]]).size:
            for place in order[self._bounds[order] >= threshold].tolist():
                if place not in self.chosen and self._merit(place) >= threshold:
                    yield place
            threshold = threshold * _THRESHOLD_STEP if threshold > 1e-30 else 0

    def reached(self, places: Sequence[int]) -> tuple[int, int]:
        """How many pairs and triples of conditions these candidates have."""
        seen = {group: np.zeros(len(group.left), bool) for group in self._groups.values()}
        for group, own in map(self._places, places):
            seen[group][own] = True
        pairs = triples = 0
        for group, flags in seen.items():
            real = np.arange(_ALWAYS, _ALWAYS + len(group.numbers))
            lower, upper = (real[own] for own in np.triu_indices(len(real), 1))
            own = int(flags[group._triples_before[upper] + group._pairs_before[lower]].sum())
            singles = int(flags[group._triples_before[real]].sum())
            pairs, triples = pairs + own, triples + int(flags.sum()) - _ALWAYS * own - singles
        return pairs, triples
