"""vmap: the program on each member of a batch, with the outputs stacked."""

from collections.abc import Callable, Sequence
from math import prod

import numpy as np

from indexspec.model import limits
from indexspec.model.batches import batch_axis, mapping_levels, members, whole
from indexspec.model.case import Array, Case, ViewOf
from indexspec.model.contents import held
from indexspec.model.dtypes import Values
from indexspec.model.errors import InputError
from indexspec.model.keys import is_mask
from indexspec.model.operations import OPERATIONS
from indexspec.model.outcome import Output, Permitted
from indexspec.reference import gradients
from indexspec.reference.trace import Trace

Evaluate = Callable[[Case, Trace], Permitted]
# The shape of what these give does not depend on the booleans among their operands.
_KEEPING_SHAPE = ("masked_fill", "where", "concatenate", "stack")


def mapped(case: Case, evaluate: Evaluate, trace: Trace, answer: Permitted) -> None:
    """For a case whose outermost transform is a vmap."""
    level = len(case.vmaps) - 1
    if all(batch_axis(array, level) is None for _, array in case.arrays()):
        raise InputError("vmap has no operand to map")
    elements = case.elements * prod(vmap.members for vmap in case.vmaps)
    limits.within("the batch's elements", elements, limits.PROGRAM_ELEMENTS)
    cases = members(case, held)
    traces = [trace.inner(trace.wrt) for _ in cases]
    answers = list(map(evaluate, cases, traces))
    answer.calls = tuple(zip(cases, answers, strict=True))
    answer.operands = tuple(each for member in answers for each in member.operands)
    for member in answers:
        trace.clauses.update(dict.fromkeys(member.clauses))
    trace.apply("vmap.members")
    if case.derivative or trace.wrt is not None:
        trace.apply("vmap.derivative")
    if _shape_depends_on_member(case, answer) or any(member.undefined for member in answers):
        trace.undefined("vmap.members")
        return
    for member in answers:
        if member.refusal and not member.results:
            raise member.refusal
        trace.optional_refusal = trace.optional_refusal or member.refusal
    each_output = zip(*(member.outputs for member in answers), strict=True)
    answer.outputs = tuple(map(_stacked, each_output))
    answer.touched = _joined([member.touched for member in answers], answers[0].results[0].size)
    if trace.wrt is not None:
        trace.jacobian = _jacobian(case, trace.wrt, [member.jacobian for member in traces])


def _shape_depends_on_member(case: Case, answer: Permitted) -> bool:
    program = case.program
    if any(isinstance(given, ViewOf) for given in program.inputs):
        return True
    met = answer.operands[0] if answer.operands else [program.inputs]
    for step, operands, levels in zip(program.steps, met, mapping_levels(case), strict=True):
        if step.op == "nonzero":
            return True
        for ref, operand, varies in zip(step.refs, operands, levels, strict=True):
            counts = OPERATIONS[step.op].index in ("counts", "dropped") or (
                is_mask(operand) and step.op not in _KEEPING_SHAPE
            )
            if varies and counts and ref in step.key:
                return True
    return False


def _joined(each: Sequence[Values | None], size: int) -> Values | None:
    """Flat positions in each member's output, as positions in the stack."""
    shifted = [part + number * size for number, part in enumerate(each) if part is not None]
    return np.concatenate(shifted) if shifted else None


def _stacked(each: Sequence[Output]) -> Output:
    first, size = each[0], each[0].results[0].size
    output = Output(
        (np.stack([member.results[0] for member in each]),),
        any_dtype=first.any_dtype,
        made=_joined([member.made for member in each], size),
        any_zero=first.any_zero,
        summed=tuple(terms for member in each for terms in member.summed),
        clause=first.clause,
    )
    contests = [member.candidates for member in each]
    if (positions := _joined([pair and pair[0] for pair in contests], size)) is not None:
        output.candidates = positions, np.concatenate([pair[1] for pair in contests if pair])
    return output


def _jacobian(case: Case, wrt: int, each: list[gradients.Jacobian | None]) -> gradients.Jacobian:
    """Of the whole batch. An operand that is not mapped is the same one in every member."""
    subject = case.program.inputs[wrt]
    assert isinstance(subject, Array)
    batch, axis = whole(subject, case), batch_axis(subject, len(case.vmaps) - 1)
    places = np.arange(batch.size).reshape(batch.shape)
    terms = []
    for number, jacobian in enumerate(each):
        assert jacobian is not None
        sources = (places if axis is None else places.take(number, axis)).take(jacobian.sources)
        results = jacobian.results + number * prod(jacobian.shape)
        terms.append(jacobian._replace(results=results, sources=sources))
    return gradients.added(terms, (len(each), *terms[0].shape))
