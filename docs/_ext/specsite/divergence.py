"""The front page's exhibit: one silent wrong result, from a recorded report."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from indexspec.explaining.picture import Grid, grid, hues_for, numbered
from indexspec.model.contents import contents
from indexspec.model.dtypes import Values
from indexspec.model.errors import InputError
from indexspec.reading import notation
from indexspec.reading.examples import printing
from specsite.bugs import Sighting, sightings
from specsite.columns import Column

_DRAWABLE_ELEMENTS = 48


@dataclass(frozen=True)
class Divergence:
    seen: Sighting
    grids: Sequence[Grid]  # the source, the right result and the backend's, if they can be drawn

    @property
    def clause(self) -> str:
        """The one that prints this very case, if there is one."""
        return (*printing(self.seen.example.case), self.seen.finding.clause)[0]


def divergence(columns: Iterable[Column]) -> Divergence | None:
    """Axis order is the easiest to see, and torch the most widely used."""
    wrong = [
        Divergence(seen, _grids(seen))
        for column in columns
        for seen in sightings(column)
        if seen.finding.verdict == "wrong"
    ]
    return min(
        wrong,
        key=lambda found: (
            not found.grids,
            found.seen.finding.clause not in ("mixed.integer", "mixed.separated"),
            found.seen.column.name != "torch-cpu",
        ),
        default=None,
    )


def _grids(seen: Sighting) -> list[Grid]:
    case = seen.example.case
    expected, got = _values(seen.example.expected), _values(seen.example.got)
    if case.op != "getitem" or not 0 < case.x.size <= _DRAWABLE_ELEMENTS:
        return []
    x = contents(case.x)
    # Only in a source that counts up is each value also the position that it came from.
    counts_up = x.dtype.kind in "iuf" and np.array_equal(x, numbered(x))
    if expected is None or got is None or not counts_up:
        return []
    hues = hues_for(expected)
    results = [grid("", values, values, hues) for values in (expected, got)]
    return [grid("x", x, numbered(x), hues), *results]


def _values(text: str) -> Values | None:
    """A small integer array, from the "dtype shape values" that a report gives."""
    if found := re.fullmatch(r"\w+ \([\d, ]*\) (\[[\[\]\d, ]{1,400})", text):
        try:
            values = contents(notation.parse_array(found[1]))
        except InputError:
            return None
        return values if values.size else None
    return None
