"""What the specification says of one case, even where x is far too large to build."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from dataclasses import replace as updated

import numpy as np
from msgspec.structs import replace

from indexspec.gate.variants import geometry
from indexspec.model import limits
from indexspec.model.case import Alias, Array, Case, Count, Entry, Shape, Slice
from indexspec.model.contents import contents
from indexspec.model.dtypes import KINDS, NUMPY, Values
from indexspec.model.errors import LimitError
from indexspec.model.outcome import Permitted
from indexspec.reference import cases, devices, results
from indexspec.reference.positions import Selection
from indexspec.reference.trace import Refusal, Trace

# An answer is due within seconds, so no array past this size is made.
_BUILT = 2**22
_LISTED = 10_000
_CORNER = 2


@dataclass(frozen=True)
class Explanation:
    clauses: tuple[str, ...]  # in the order applied
    refusal: Exception | None = None  # beside a shape, it is permitted and not required
    shape: Shape | None = None  # of the result; None: refused, or undefined
    values: Values | None = None  # None also where they are too many to work out
    selection: Shape | None = None  # of what is read or written
    origins: tuple[str, ...] = ()  # of the selection's axes
    answer: Permitted | None = None  # where x was built


def explain(case: Case, choices: Mapping[str, str]) -> Explanation:
    for role, array in case.arrays():
        if role != "x":
            limits.within(f"the {role}'s number of elements", array.size, _BUILT)
    with _results_of_at_most(_BUILT):
        try:
            return _built(case, choices) if case.x.size <= _BUILT else _unbuilt(case, choices)
        except LimitError:
            if case.op != "getitem" or case.grad or _aliased(case):
                raise
        return _outline(case, choices)


def _aliased(case: Case) -> bool:
    return any(isinstance(entry, Alias) for entry in (*case.key, case.value))


@contextmanager
def _results_of_at_most(elements: int) -> Iterator[None]:
    usual, limits.RESULT_ELEMENTS = limits.RESULT_ELEMENTS, elements
    try:
        yield
    finally:
        limits.RESULT_ELEMENTS = usual


def _built(case: Case, choices: Mapping[str, str]) -> Explanation:
    answer = cases.permitted(case, choices)
    if not answer.results:
        return Explanation(answer.clauses, answer.refusal)
    result = answer.results[0]
    selection = geometry.selection_shape(case) if case.writes else result.shape
    if selection is None or len(selection) != len(answer.origins) or case.grad:
        selection = None
    origins = () if selection is None else answer.origins
    return Explanation(
        answer.clauses, answer.refusal, result.shape, result, selection, origins, answer
    )


def _located(case: Case, trace: Trace) -> Selection:
    x = np.zeros((), NUMPY[case.x.dtype])
    key = tuple(cases.operand(entry, x, "index", case, trace) for entry in case.key)
    return cases.locate(case, case.x.shape, key, trace)


def _unbuilt(case: Case, choices: Mapping[str, str]) -> Explanation:
    """The reference finds the positions, and x is made at those alone."""
    if _aliased(case) or case.grad or case.op.startswith(("nonzero", "one_hot")):
        limits.within("x's number of elements, all of which this needs,", case.x.size, _BUILT)
    trace, values = Trace(choices, lenient=True), None
    try:
        selected = _located(case, trace)
        used, places = np.unique(selected.positions, return_inverse=True)
        known = _values_at(case.x, used)
        x = np.zeros(max(used.size, 1), NUMPY[case.x.dtype]) if known is None else known
        compact = updated(selected, positions=places.reshape(selected.positions.shape))
        if case.writes:
            cases.write(case, x, compact, trace, Permitted(()))
        else:
            values = results.read(x, compact, trace)
            if case.mode is None:
                arrays = any(role == "index" and a.place != "python" for role, a in case.arrays())
                results.shares(selected, arrays, trace)
    except Refusal as refusal:
        return Explanation(
            (*(c for c in trace.clauses if c != refusal.clause), refusal.clause), refusal
        )
    devices.describe(case, trace)
    if not trace.defined:
        return Explanation(tuple(trace.clauses))
    shape = selected.positions.shape
    return Explanation(
        tuple(trace.clauses),
        trace.optional_refusal,
        case.x.shape if case.writes else shape,
        None if known is None else values,
        shape,
        selected.origins,
    )


def _values_at(x: Array, positions: Values) -> Values | None:
    """None where x's recipe has no formula for one element."""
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


def _with_plain_masks(case: Case, trace: Trace) -> Case:
    """Under some choices an array of floats or of uint8 covers axes as a mask does."""

    def plain(entry: Entry) -> Entry:
        if isinstance(entry, Array) and (KINDS[entry.dtype] == "f" or entry.dtype == "uint8"):
            choice = trace.peek("coerce.uint8" if entry.dtype == "uint8" else "coerce.float")
            return replace(entry, dtype="bool") if choice == "mask" else entry
        return entry

    return replace(case, key=tuple(map(plain, case.key)))


def _outline(case: Case, choices: Mapping[str, str]) -> Explanation:
    """A read with too many elements: the shape of a corner of it, with the long axes put back."""
    trace = Trace(choices, lenient=True)
    try:
        _located(case, trace)
    except LimitError:
        devices.describe(case, trace)
    lengths: dict[str, int] = {}

    def corner(entry: Slice, axis: int) -> Slice:
        kept = range(case.x.shape[axis])[entry.python()]
        lengths[f"axis {axis}"] = len(kept)
        return Slice(0, min(len(kept), _CORNER))

    key: list[Entry] = []
    spans = geometry.spans(_with_plain_masks(case, trace))
    if "coerce.float" in trace.clauses and trace.peek("coerce.float") == "flat-take":
        return _unbuilt(case, choices)
    for entry, span in zip(case.key, spans, strict=True):
        if isinstance(entry, Slice) or (entry == "..." and span):
            key += [corner(entry if isinstance(entry, Slice) else Slice(), axis) for axis in span]
        else:
            key.append(entry)
    key += [corner(Slice(), a) for a in range(spans[-1].stop if spans else 0, len(case.x.shape))]
    small = _unbuilt(replace(case, key=tuple(key)), choices)
    if small.shape is None:
        return small
    shape = tuple(lengths.get(o, n) for o, n in zip(small.origins, small.shape, strict=True))
    clauses = (*trace.clauses, *(c for c in small.clauses if c.startswith("result.")))
    return Explanation(clauses, small.refusal, shape, None, shape, small.origins)
