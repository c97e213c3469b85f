"""Rows to put back, where the cover leaves a main operation too few of its exact triples."""

from collections.abc import Collection, Mapping
from itertools import combinations

from indexspec.corpus.design import coverage
from indexspec.model.case import Case

Row = tuple[str, int]

_MAIN = ("getitem", "setitem", "take")
_SHARE = 0.94
_ELEMENTS = 2**17


def below_the_floor(cases: Mapping[Row, Case], rows: Collection[Row]) -> set[Row]:
    added: set[Row] = set()
    for name, reach in coverage.measure((cases[row] for row in rows), [3])[3].items():
        if not name.startswith(_MAIN) or reach.share >= _SHARE:
            continue
        missed = set(map(frozenset, reach.missed))
        gains = {
            row: missed.intersection(map(frozenset, combinations(coverage.conditions(case), 3)))
            for row, case in cases.items()
            if row not in rows and case.elements < _ELEMENTS and coverage.operation(case) == name
        }
        while gains and len(missed) > (1 - _SHARE) * reach.possible:
            added.add(best := max(gains, key=lambda row: len(gains[row])))
            missed -= gains[best]
            gains = {row: left for row, own in gains.items() if (left := own & missed)}
    return added
