"""What the specification says of one case, even where x is far too large to build."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod

import numpy as np

from indexspec.model import limits
from indexspec.model.case import Array, Case, Count, Shape
from indexspec.model.contents import contents
from indexspec.model.dtypes import NUMPY, Values
from indexspec.model.errors import LimitError
from indexspec.model.outcome import Permitted
from indexspec.reference import results
from indexspec.reference.cases import evaluate
from indexspec.reference.positions import Selection
from indexspec.reference.trace import Trace

# An answer is due within seconds, so no array past this size is made.
BUILT = 2**22
_LISTED = 10_000


@dataclass(frozen=True)
class Explanation:
    answer: Permitted  # with no results also where they are too many to work out
    shape: Shape | None = None  # of the result; None: refused, or undefined
    values: Values | None = None
    selection: Selection | None = None  # what is read or written


def explain(case: Case, choices: Mapping[str, str]) -> Explanation:
    for role, array in case.arrays():
        if role != "x":
            limits.within(f"the {role}'s number of elements", array.size, BUILT)
    trace = Trace(choices, lenient=True, limit=BUILT)
    try:
        answer = evaluate(case, trace)
    except LimitError:
        if trace.selection is None or case.beside_eager:
            raise
        return _unbuilt(case, trace, trace.selection)
    if not answer.results:
        return Explanation(answer)
    return Explanation(answer, answer.results[0].shape, answer.results[0], trace.selection)


def _unbuilt(case: Case, trace: Trace, selected: Selection) -> Explanation:
    """Every rule has applied. If few elements are read, x is made at those alone."""
    if not case.include_self:  # which applies as the values are stored
        trace.apply("reduce.without-self")
    if not trace.defined:
        return Explanation(Permitted(tuple(trace.clauses)))
    answer = Permitted(tuple(trace.clauses), refusal=trace.optional_refusal)
    if case.writes:
        return Explanation(answer, case.x.shape, None, selected)
    few = prod(selected.shape) <= BUILT and not selected.others
    taken = _values_at(case.x, selected.positions.reshape(-1)) if few else None
    if taken is not None:
        taken = results.filled(taken.reshape(selected.shape), selected, trace)
    return Explanation(answer, selected.shape, taken, selected)


def _values_at(x: Array, positions: Values) -> Values | None:
    """The values of x at these flat positions, or None if its recipe has no formula for one."""
    if not positions.size or x.layout.startswith("broadcast"):
        return None if positions.size else np.zeros(0, NUMPY[x.dtype])
    match x.values:
        case tuple(listed):
            return contents(Array(x.dtype, (len(listed),), listed)).take(positions % len(listed))
        case Count(start) if x.dtype == "int64" and abs(start) + x.size < 2**52:
            return positions + start
        case Count(0) if x.dtype != "bool" and positions.size <= _LISTED:
            each = (contents(Array(x.dtype, (1,), Count(n))) for n in positions.tolist())
            return np.concatenate(list(each))
    return None
