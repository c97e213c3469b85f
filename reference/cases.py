"""What the specification permits for a Case: the gate's way into the reference."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np
from msgspec.structs import replace

from indexspec.model.batches import whole
from indexspec.model.case import (
    Array,
    Case,
    Entry,
    Given,
    Grad,
    Jvp,
    Ref,
    Step,
    ViewOf,
    Vmap,
    basic_entry,
    basic_key,
)
from indexspec.model.contents import as_python, contents, written_out
from indexspec.model.dtypes import NUMPY, SMALL_FLOATS, Values, kind
from indexspec.model.errors import InputError, LacksMemory, Refusal
from indexspec.model.keys import as_read, is_number
from indexspec.model.operations import FIRST_LANES, OPERATIONS, PlainOp
from indexspec.model.outcome import Output, Permitted, Summed
from indexspec.reference import (
    batches,
    bounds,
    casting,
    coercion,
    devices,
    dynamic,
    gradients,
    joins,
    keys,
    programs,
    reductions,
    results,
    selection,
    supporting,
    tiling,
    views,
    writes,
)
from indexspec.reference.meanings import Call, source
from indexspec.reference.one_hot import MEANINGS as ONE_HOT_MEANINGS
from indexspec.reference.positions import Selection
from indexspec.reference.trace import Trace

_CHAPTERS = (keys, selection, tiling, views, joins, dynamic, supporting)
MEANINGS = {op: meaning for chapter in _CHAPTERS for op, meaning in chapter.MEANINGS.items()}
MEANINGS |= ONE_HOT_MEANINGS
_ARRANGEMENTS: dict[str, writes.Arrange] = {
    "masked_fill": selection.one_value,
    "masked_scatter": selection.in_order,
    **dict.fromkeys(("diagonal_scatter", "as_strided_scatter", "scatter_windows"), writes.exactly),
}
# Under these, a write does more to an element than move it.
_COMPUTING = frozenset(
    "write.scalar write.list write.cast write.accumulate write.augmented".split()
).union(reductions.CLAUSES.values())


def permitted(case: Case, choices: Mapping[str, str] | None = None) -> Permitted:
    return evaluate(case, Trace(choices or {}, lenient=True))


def typed(case: Case, answer: Permitted | None = None) -> Case:
    """The case with the types of its steps' operands, as a backend needs it."""
    if case.is_one_call:
        return case
    members = tuple(
        tuple(
            tuple([_type_of(step, *pair) for pair in zip(step.refs, operands, strict=True)])
            for step, operands in zip(case.program.steps, member, strict=True)
        )
        for member in (answer or permitted(case)).operands
    )
    return replace(case, operand_types=members)


def _type_of(step: Step, ref: Ref, operand: Array) -> Array:
    """Of what a step works out, a backend is told only the positions that a later step uses."""
    if isinstance(ref, Given) and ref.number and not isinstance(operand.values, np.ndarray):
        return operand
    operation = OPERATIONS[step.op]
    is_index = ref in step.key and operation.index != "arrays"
    if (is_index or operation.labels) and kind(NUMPY[operand.dtype]) in "biu":
        return written_out(contents(operand))
    return Array(operand.dtype, operand.shape, (0,))


def evaluate(case: Case, trace: Trace) -> Permitted:
    if case.beside_eager:
        return devices.beside_eager(evaluate(replace(case, beside_eager=False), trace))
    answer = _as_chosen(case, trace)
    flushes = "result.subnormal" in trace.clauses and trace.peek("result.subnormal") == "flush"
    if flushes and trace.defined:
        kept = permitted(case, {**trace.choices, "result.subnormal": "keep"})
        for output, unflushed in zip(answer.outputs, kept.outputs, strict=False):
            output.results += unflushed.results
            if output.candidates and unflushed.candidates:
                output.candidates = _either(unflushed.candidates, output.candidates)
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
        undefined = Permitted(tuple(trace.clauses), calls=answer.calls, operands=answer.operands)
        undefined.as_numpy = next(iter(answer.results), None)
        return undefined
    answer.clauses = tuple(trace.clauses)
    return answer


def _either(kept: tuple[Values, Values], flushed: tuple[Values, Values]) -> tuple[Values, Values]:
    """A repeated position may keep any of its values, by either way of working them out."""
    return np.append(kept[0], flushed[0]), np.append(kept[1], flushed[1])


def _evaluate(case: Case, trace: Trace, answer: Permitted) -> None:
    if not case.transforms and case.is_one_call:
        _call(case, trace, answer)
    elif not case.transforms:
        programs.run(case, evaluate, trace, answer)
    elif isinstance(outermost := case.transforms[-1], Vmap):
        batches.mapped(case, _as_chosen, trace, answer)
    else:
        _derivative(outermost, case, trace, answer)


def _derivative(derivative: Grad | Jvp, case: Case, trace: Trace, answer: Permitted) -> None:
    inner = replace(case, transforms=case.transforms[:-1])
    if trace.wrt is not None:
        raise InputError("only first derivatives are specified")
    if len(inner.program.outputs) != 1 or case.subject is None:
        raise InputError("a derivative is of one output, and for an input that is a float array")
    trace.functional, trace.wrt = True, derivative.wrt
    try:
        _evaluate(inner, trace, answer)
    finally:
        trace.selection = trace.wrt = None
    if trace.defined and trace.jacobian:
        result = answer.outputs[0]
        derived = gradients.derive(derivative, whole(case.subject, case), trace.jacobian, trace)
        derived.any_zero = result.any_zero or "grad.program" in trace.clauses
        result.clause = "grad.result"
        answer.outputs, answer.shares, answer.touched = (derived, result), None, None


def _call(case: Case, trace: Trace, answer: Permitted) -> None:
    """The direct path, for a program that is one call."""
    if case.flat.scalars:
        coercion.arguments(case.scalars, trace)
    try:
        _apply(case, trace, answer)
    finally:
        if case.x.dtype in SMALL_FLOATS or getattr(case.value, "dtype", "") in SMALL_FLOATS:
            moves = case.operation.moves or case.operation.role == "views"
            computes = not (moves and _COMPUTING.isdisjoint(trace.clauses) and trace.wrt is None)
            results.small_floats(computes or is_number(case.value), trace)


def _apply(case: Case, trace: Trace, answer: Permitted) -> None:
    operation = case.operation
    if case.mode == FIRST_LANES and (operation.index != "lanes" or case.axis is None):
        raise InputError(
            f'mode="{FIRST_LANES}" is for take_along_axis and put_along_axis on an axis'
        )
    key = tuple([_operand(entry, "index", case, trace) for entry in case.key])
    call = Call(case, key, trace)
    if operation.has_value and not operation.read:
        call.value = _operand(case.value, "value", case, trace)
    meaning = MEANINGS[case.op]
    found = meaning(call, **case.settings) if operation.parameters else meaning(call)
    if not isinstance(found, Selection):
        _computed(case, found, trace, answer)
        return
    answer.origins = found.origins
    if operation.read:
        _write(case, found, _read_first(case, key, found, trace), trace, answer)
        return
    results.describe(found, trace)
    if trace.wrt is not None:
        trace.jacobian = gradients.of_read(found, case.x.size, trace)
    elif case.mode in (None, FIRST_LANES):
        zero_d_arrays = any(isinstance(entry, np.ndarray | np.generic) for entry in key)
        answer.shares = results.shares(found, zero_d_arrays, trace)
    trace.selection = found
    filled = None if found.stray is None else np.flatnonzero(found.stray)
    answer.outputs = (Output((results.read(source(case, trace), found, trace),), made=filled),)


def _computed(case: Case, result: Values, trace: Trace, answer: Permitted) -> None:
    if trace.wrt is not None and trace.jacobian is None and trace.defined:
        if case.op in get_args(PlainOp):
            raise InputError(f"the specification gives no gradient for {case.op}")
        trace.undefined("grad.program")
    if case.operation.role == "views":
        answer.shares = results.of_view(result.shape, trace)
    answer.outputs = (Output((result,), any_dtype=bool(trace.loose) or case.operation.labels),)


def _read_first(
    case: Case, key: tuple[Any, ...], written: Selection, trace: Trace
) -> Values | None:
    """What `x[key] += value` adds to, where a stray index has the read select otherwise."""
    if case.combine != "augment" or bounds.WRITE not in trace.clauses or written.refusal:
        return None
    trace.apply("write.augmented")
    reading = as_read(case)
    read = MEANINGS[reading.op](Call(reading, key, trace))
    assert isinstance(read, Selection)
    return writes.kept(results.read(source(case, trace), read, trace), written)


def _write(
    case: Case, selected: Selection, read: Values | None, trace: Trace, answer: Permitted
) -> None:
    value = _operand(case.value, "value", case, trace)
    arrange = _ARRANGEMENTS.get(case.op, writes.broadcast)
    if case.mode == FIRST_LANES:
        arrange = selection.covered
    if selected.refusal and bounds.refused_write(trace):
        answer.touched = writes.kept(selected.positions, selected)
    try:
        sent = writes.send(value, NUMPY[case.x.dtype], selected, trace, case.combine, arrange)
    except casting.Inexact:
        answer.touched = writes.kept(selected.positions, selected)
        raise
    trace.selection = selected
    x = source(case, trace)
    unconverted = writes.added_unconverted(value, sent, selected, x, trace, read)
    target = writes.store(x, sent, trace, case.include_self, read)
    output = Output((target,), any_zero=case.combine in reductions.CLAUSES or not case.include_self)
    answer.outputs, answer.touched = (output,), sent.positions
    if not _COMPUTING.isdisjoint(trace.clauses):
        output.made = sent.positions
    if case.combine == "accumulate" and kind(x.dtype) in "fc":
        start = x if case.include_self else np.broadcast_to(np.zeros((), x.dtype), x.shape)
        output.summed = (Summed(start, sent.positions, sent.values),)
    if sent.ambiguous:
        output.candidates = sent.positions, sent.values
    if unconverted:
        wide, sums = unconverted
        either = not (isinstance(value, np.ndarray) and value.ndim)
        output.results = (wide, target) if either else (wide,)
        if earlier := output.candidates:
            summed = sent.positions, sums
            output.candidates = _either(earlier, summed) if either else summed
    if trace.wrt == 0:
        trace.jacobian = gradients.of_target(case, x, sent, trace)
    elif trace.wrt is not None and isinstance(case.value, Array):
        places = np.arange(case.value.size).reshape(case.value.shape)
        sources = writes.kept(arrange(places, selected, trace), selected)
        trace.jacobian = gradients.of_value(case, x, sources, sent, trace)


def _operand(entry: Entry, role: str, case: Case, trace: Trace) -> Any:
    """The Python object that an entry stands for."""
    if isinstance(entry, Array):
        values = contents(entry)
        if entry.place == "python":
            return as_python(entry)
        return values[()] if entry.place == "numpy" and not entry.shape else values
    if not isinstance(entry, ViewOf):
        return basic_entry(entry)
    if case.writes:
        writes.overlap(role, trace)
    itself = not entry.key and trace.peek("key.trailing") in ("reject", "linear")
    viewed = keys.locate(case.x.shape, ... if itself else basic_key(entry.key), trace)
    return results.read(source(case, trace), viewed, trace)
