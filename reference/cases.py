"""What the specification permits for a Case: the gate's way into the reference."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from indexspec.model.case import Alias, Array, Case, Entry, Shape, Slice, basic_key
from indexspec.model.contents import contents, to_python
from indexspec.model.dtypes import Values, differing
from indexspec.model.errors import InputError, LacksMemory
from indexspec.model.outcome import Permitted
from indexspec.reference import (
    bounds,
    devices,
    gradients,
    keys,
    one_hot,
    results,
    selection,
    tiling,
    writes,
)
from indexspec.reference.positions import Selection
from indexspec.reference.trace import Refusal, Trace

_ARRANGEMENTS: dict[str, writes.Arrange] = {
    "masked_fill": selection.one_value,
    "masked_scatter": selection.in_order,
}
# Under these, a write does more to an element than move it.
_COMPUTING = frozenset(
    "write.scalar write.list write.cast write.accumulate write.augmented".split()
)


def permitted(
    case: Case, choices: Mapping[str, str] | None = None, departures: Collection[str] = ()
) -> Permitted:
    trace = Trace(choices, departures, lenient=True)
    answer = Permitted(())
    try:
        _evaluate(case, trace, answer)
        answer.refusal = trace.optional_refusal
    except Refusal as refusal:
        trace.clauses.pop(refusal.clause, None)
        trace.apply(refusal.clause)
        answer.refusal = refusal.with_traceback(None)
    except MemoryError:
        raise LacksMemory("this machine lacks the memory for the case") from None
    devices.describe(case, trace)
    if not trace.defined:
        return Permitted(tuple(trace.clauses))
    answer.clauses = tuple(trace.clauses)
    if "result.subnormal" in trace.clauses and trace.peek("result.subnormal") == "flush":
        kept = permitted(case, {**trace.choices, "result.subnormal": "keep"}, departures)
        answer.results += kept.results
        if answer.contest and kept.contest:
            answer.contest = _either(kept.contest, answer.contest)
    return answer


def _either(kept: tuple[Values, Values], flushed: tuple[Values, Values]) -> tuple[Values, Values]:
    """A repeated position may keep any of its values, as it was sent or as a zero."""
    tiny = differing(kept[1], flushed[1])
    return np.append(kept[0][tiny], flushed[0]), np.append(kept[1][tiny], flushed[1])


def _evaluate(case: Case, trace: Trace, answer: Permitted) -> None:
    x = contents(case.x)
    key = tuple([operand(entry, x, "index", case, trace) for entry in case.key])
    computed = _computed(case, x, key, trace)
    if computed is not None:
        if case.grad:
            raise InputError(f"the specification gives no gradient for {case.op}")
        answer.results, answer.any_dtype = (computed,), case.op != "one_hot_select"
        return

    selected = locate(case, x.shape, key, trace)
    answer.origins = selected.origins
    if case.writes:
        write(case, x, selected, trace, answer)
        return
    result = results.read(x, selected, trace)
    if selected.stray is not None and not case.grad:
        answer.made = np.flatnonzero(selected.stray)
    if case.grad:
        result = gradients.of_read(case.x, selected, trace)
    elif case.mode is None:
        zero_d_arrays = any(isinstance(entry, np.ndarray | np.generic) for entry in key)
        answer.shares = results.shares(selected, zero_d_arrays, trace)
    answer.results = (result,)


def write(case: Case, x: Values, selected: Selection, trace: Trace, answer: Permitted) -> None:
    value = operand(case.value, x, "value", case, trace)
    arrange = _ARRANGEMENTS.get(case.op, writes.broadcast)
    if selected.refusal and bounds.refused_write(trace):
        answer.touched = writes.kept(selected.positions, selected)
    written = writes.write(x, selected, value, trace, case.combine, arrange)
    if case.grad == "x":
        answer.results = (gradients.of_target(case.x, written, case.combine, trace),)
    elif case.grad and isinstance(case.value, Array):
        answer.results = (
            gradients.of_value(case.x, case.value, selected, written, arrange, trace),
        )
    else:
        answer.results, answer.touched = (written.target,), written.positions
        if not _COMPUTING.isdisjoint(trace.clauses):
            answer.made = written.positions
        if written.contested:
            answer.contest = written.positions, written.values


def _computed(case: Case, x: Values, key: tuple[Any, ...], trace: Trace) -> Values | None:
    """The operations whose results are not elements moved from x."""
    match case.op:
        case "nonzero":
            return selection.nonzero(x, trace)
        case "one_hot":
            return one_hot.encode(x, case.sizes[0], trace)
        case "one_hot_map":
            return one_hot.mapped(x, case.sizes[0], trace)
        case "one_hot_select":
            return one_hot.select(x, key[0], trace)
    return None


def locate(case: Case, shape: Shape, key: tuple[Any, ...], trace: Trace) -> Selection:
    match case.op:
        case "getitem" | "setitem":
            given = key[0] if len(key) == 1 and not case.tupled else key
            return keys.locate(shape, given, trace, case.writes, case.mode)
        case "take" | "put":
            return selection.take(shape, key[0], case.axis, trace, case.writes, case.mode)
        case "take_along_axis" | "put_along_axis":
            return selection.take_along_axis(
                shape, key[0], case.axis, trace, case.writes, case.mode
            )
        case "gather_nd" | "scatter_nd":
            return selection.gather_nd(shape, key[0], trace, case.writes)
        case "masked_select":
            return selection.masked(shape, key[0], "masked.select", trace)
        case "masked_fill":
            return selection.masked(shape, key[0], "masked.fill", trace)
        case "masked_scatter":
            return selection.masked(shape, key[0], "masked.scatter", trace)
        case "tile":
            return tiling.tile(shape, case.sizes, trace)
        case "repeat":
            return tiling.repeat(shape, key[0], case.axis, trace)
    raise AssertionError(case.op)


def operand(entry: Entry, x: Values, role: str, case: Case, trace: Trace) -> Any:
    """The Python object that an entry stands for."""
    if isinstance(entry, Array):
        values = contents(entry)
        if entry.place == "python":
            return to_python(values)
        return values[()] if entry.place == "numpy" and not entry.shape else values
    if isinstance(entry, Slice):
        return entry.python()
    if isinstance(entry, Alias):
        if case.writes:
            writes.overlap(role, trace)
        return results.read(x, keys.locate(x.shape, basic_key(entry.key), trace), trace)
    return ... if entry == "..." else entry
