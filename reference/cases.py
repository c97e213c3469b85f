"""What the specification permits for a Case: the gate's way into the reference."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from msgspec.structs import replace

from indexspec.model import limits
from indexspec.model.case import Alias, Array, Case, Entry, basic_entry, basic_key
from indexspec.model.contents import as_python, contents
from indexspec.model.dtypes import NUMPY, Values, kind
from indexspec.model.errors import InputError, LacksMemory, Refusal
from indexspec.model.keys import as_read
from indexspec.model.outcome import Permitted, Summed
from indexspec.reference import (
    batches,
    bounds,
    casting,
    devices,
    gradients,
    keys,
    programs,
    reductions,
    results,
    selection,
    tiling,
    writes,
)
from indexspec.reference.one_hot import encode, mapped, select
from indexspec.reference.positions import Selection
from indexspec.reference.trace import Trace

_ARRANGEMENTS: dict[str, writes.Arrange] = {
    "masked_fill": selection.one_value,
    "masked_scatter": selection.in_order,
}
# Under these, a write does more to an element than move it.
_COMPUTING = frozenset(
    "write.scalar write.list write.cast write.accumulate write.augmented".split()
).union(reductions.CLAUSES.values())


def permitted(case: Case, choices: Mapping[str, str] | None = None) -> Permitted:
    return evaluate(case, Trace(choices or {}, lenient=True))


def evaluate(case: Case, trace: Trace) -> Permitted:
    if case.beside_eager:
        return devices.beside_eager(evaluate(replace(case, beside_eager=False), trace))
    answer = _as_chosen(case, trace)
    flushes = "result.subnormal" in trace.clauses and trace.peek("result.subnormal") == "flush"
    if flushes and trace.defined:
        kept = permitted(case, {**trace.choices, "result.subnormal": "keep"})
        answer.results += kept.results
        if answer.candidates and kept.candidates:
            answer.candidates = _either(kept.candidates, answer.candidates)
    return answer


def _as_chosen(case: Case, trace: Trace) -> Permitted:
    """Where subnormal numbers may be flushed, they are."""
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
    finally:
        devices.describe(case, trace)
    if not trace.defined:
        return Permitted(tuple(trace.clauses), calls=answer.calls)
    answer.clauses = tuple(trace.clauses)
    return answer


def _either(kept: tuple[Values, Values], flushed: tuple[Values, Values]) -> tuple[Values, Values]:
    """A repeated position may keep any of its values, by either way of working them out."""
    return np.append(kept[0], flushed[0]), np.append(kept[1], flushed[1])


def _evaluate(case: Case, trace: Trace, answer: Permitted) -> None:
    if case.op == "program":
        programs.run(case, evaluate, trace, answer)
    elif case.vmap:
        batches.mapped(case, _as_chosen, trace, answer)
    else:
        _call(case, trace, answer)


def _call(case: Case, trace: Trace, answer: Permitted) -> None:
    key = tuple([_operand(entry, "index", case, trace) for entry in case.key])
    found = _located(case, key, trace)
    if not isinstance(found, Selection):
        if case.grad:
            raise InputError(f"the specification gives no gradient for {case.op}")
        answer.results, answer.any_dtype = (found,), case.op != "one_hot_select"
        return
    answer.origins = found.origins
    if case.writes:
        _write(case, found, _read_first(case, key, found, trace), trace, answer)
        return
    results.describe(found, trace)
    if case.grad:
        _source(case, trace)
        trace.jacobian = gradients.of_read(found, trace)
        gradients.derive(case, case.x, trace.jacobian, trace, answer)
        return
    if case.mode is None:
        zero_d_arrays = any(isinstance(entry, np.ndarray | np.generic) for entry in key)
        answer.shares = results.shares(found, zero_d_arrays, trace)
    trace.selection = found
    answer.results = (results.read(_source(case, trace), found, trace),)
    if found.stray is not None:
        answer.made = np.flatnonzero(found.stray)


def _read_first(
    case: Case, key: tuple[Any, ...], written: Selection, trace: Trace
) -> Values | None:
    """What `x[key] += value` adds to, where a stray index has the read select otherwise."""
    if case.combine != "augment" or bounds.WRITE not in trace.clauses or written.refusal:
        return None
    trace.apply("write.augmented")
    read = _located(as_read(case), key, trace)
    assert isinstance(read, Selection)
    return writes.kept(results.read(_source(case, trace), read, trace), written)


def _write(
    case: Case, selected: Selection, read: Values | None, trace: Trace, answer: Permitted
) -> None:
    value = _operand(case.value, "value", case, trace)
    arrange = _ARRANGEMENTS.get(case.op, writes.broadcast)
    if selected.refusal and bounds.refused_write(trace):
        answer.touched = writes.kept(selected.positions, selected)
    try:
        sent = writes.send(value, NUMPY[case.x.dtype], selected, trace, case.combine, arrange)
    except casting.Inexact:
        answer.touched = writes.kept(selected.positions, selected)
        raise
    trace.selection = None if case.grad else selected
    x = _source(case, trace)
    unconverted = writes.added_unconverted(value, sent, selected, x, trace, read)
    target = writes.store(x, sent, trace, case.include_self, read)
    answer.any_zero = case.combine in reductions.CLAUSES or not case.include_self
    if case.grad == "x":
        trace.jacobian = gradients.of_target(case, x, sent, trace)
        gradients.derive(case, case.x, trace.jacobian, trace, answer)
    elif case.grad and isinstance(case.value, Array):
        places = np.arange(case.value.size).reshape(case.value.shape)
        sources = writes.kept(arrange(places, selected, trace), selected)
        trace.jacobian = gradients.of_value(case, x, sources, sent, trace)
        gradients.derive(case, case.value, trace.jacobian, trace, answer)
    else:
        answer.results, answer.touched = (target,), sent.positions
        if not _COMPUTING.isdisjoint(trace.clauses):
            answer.made = sent.positions
        if case.combine == "accumulate" and kind(x.dtype) in "fc":
            start = x if case.include_self else np.broadcast_to(np.zeros((), x.dtype), x.shape)
            answer.summed = (Summed(start, sent.positions, sent.values),)
        if sent.ambiguous:
            answer.candidates = sent.positions, sent.values
        if unconverted:
            wide, sums = unconverted
            either = not (isinstance(value, np.ndarray) and value.ndim)
            answer.results = (wide, *answer.results[:either])
            if earlier := answer.candidates:
                summed = sent.positions, sums
                answer.candidates = _either(earlier, summed) if either else summed


def _located(case: Case, key: tuple[Any, ...], trace: Trace) -> Selection | Values:
    """What the operation selects, or else its result, if that is not elements moved from x."""
    shape, writing = case.x.shape, case.writes
    match case.op:
        case "getitem" | "setitem" | "oindex" | "oindex_set" | "vindex" | "vindex_set":
            given = key[0] if len(key) == 1 and not case.tupled else key
            return keys.locate(shape, given, trace, writing, case.mode, case.operation.indexer)
        case "take" | "put":
            return selection.take(shape, key[0], case.axis, trace, writing, case.mode)
        case "take_along_axis" | "put_along_axis":
            return selection.take_along_axis(shape, key[0], case.axis, trace, writing, case.mode)
        case "gather_nd" | "scatter_nd":
            return selection.gather_nd(shape, key[0], trace, writing)
        case "nonzero":
            return selection.nonzero(_source(case, trace), trace)
        case "masked_select":
            return selection.masked(shape, key[0], selection.MASKED_SELECT, trace)
        case "masked_fill":
            return selection.masked(shape, key[0], selection.MASKED_FILL, trace)
        case "masked_scatter":
            return selection.masked(shape, key[0], selection.MASKED_SCATTER, trace)
        case "tile":
            return tiling.tile(shape, case.sizes, trace)
        case "repeat":
            return tiling.repeat(shape, key[0], case.axis, trace)
        case "one_hot":
            return encode(_source(case, trace), case.sizes[0], trace)
        case "one_hot_select":
            return select(_source(case, trace), key[0], trace)
        case "one_hot_map":
            return mapped(_source(case, trace), case.sizes[0], trace)
        case "program":
            raise InputError("a program is no step of another")


def _source(case: Case, trace: Trace) -> Values:
    limits.within("x's number of elements", case.x.size, trace.limit or limits.OPERAND_ELEMENTS)
    return contents(case.x)


def _operand(entry: Entry, role: str, case: Case, trace: Trace) -> Any:
    """The Python object that an entry stands for."""
    if isinstance(entry, Array):
        values = contents(entry)
        if entry.place == "python":
            return as_python(entry)
        return values[()] if entry.place == "numpy" and not entry.shape else values
    if not isinstance(entry, Alias):
        return basic_entry(entry)
    if case.writes:
        writes.overlap(role, trace)
    itself = not entry.key and trace.peek("key.trailing") in ("reject", "linear")
    viewed = keys.locate(case.x.shape, ... if itself else basic_key(entry.key), trace)
    return results.read(_source(case, trace), viewed, trace)
