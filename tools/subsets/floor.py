"""Rows to put back, where the cover leaves too few exact triples, or too few repeated forms."""

from collections.abc import Collection, Mapping
from itertools import combinations

from indexspec.corpus.design import coverage
from indexspec.model.case import Case
from indexspec.model.stored import form

Row = tuple[str, int]

_MAIN = ("getitem", "setitem", "take")
_SHARE = 0.94
_ELEMENTS = 2**17
# Kernels for index arrays are the ones that get cached by form.
_CACHED, _ONE_IN = "array.", 24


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


def followers(cases: Mapping[Row, Case], rows: Collection[Row]) -> set[Row]:
    """Rows that repeat the form of a chosen one just before them, as a stale cache needs."""
    added: set[Row] = set()
    for family in {name for name, _ in rows if name.startswith(_CACHED)}:
        chosen = sorted(number for name, number in rows if name == family)
        nexts = [
            (family, n + 1)
            for n in chosen
            if (family, n + 1) in cases and form(cases[family, n]) == form(cases[family, n + 1])
        ]
        absent = [row for row in nexts if row not in rows]
        lacking = len(chosen) // _ONE_IN + 1 - (len(nexts) - len(absent))
        added.update(absent[: max(lacking, 0)])
    return added
